// Has pi load this copy of the package, by a link in its extensions folder.
import { existsSync, mkdirSync, renameSync, symlinkSync, unlinkSync } from "node:fs";
import { dirname, join, sep } from "node:path";
import { statOf } from "../../store/door.ts";
import { folderAt, resolvePath } from "../../store/files.ts";
import { PACKAGE } from "../../store/package.ts";
import { defaultAgentDir, stateDir } from "../../store/settings.ts";
import { type Installer, readJson, runProgram } from "../setup/installer.ts";

const NAME = "pi-inbox-monitor";

const extensionPath = (): string => join(defaultAgentDir(), "extensions", NAME);

/** What `pi install` has recorded of ours, each with the folder that pi loads it from. */
function packages(): { source: string; folder?: string }[] {
  const agentDir = folderAt(defaultAgentDir()) ?? defaultAgentDir();
  const settings = readJson<{ packages: (string | { source: string })[] }>(join(agentDir, "settings.json"));
  return (settings.packages ?? []).flatMap((entry) => {
    const source = typeof entry === "string" ? entry : entry.source;
    const [, kind = ""] = /^(npm|git|https?|ssh):/.exec(source) ?? [];
    const store = join(agentDir, kind === "npm" ? kind : "git") + sep;
    const folder = kind ? (PACKAGE.startsWith(store) ? PACKAGE : undefined) : folderAt(resolvePath(agentDir, source));
    return source.includes(NAME) || (!kind && folder === PACKAGE) ? { source, folder } : [];
  });
}

/** A copy may hold the user's own edits, so it is kept. */
function* removeExtension(): Iterable<string> {
  const path = extensionPath();
  const folder = folderAt(path);
  if (statOf(path)?.isSymbolicLink()) {
    unlinkSync(path);
    yield `Removed the link ${path}.`;
  } else if (folder) {
    const kept = join(stateDir(defaultAgentDir()), "trash", `${NAME}-${Date.now()}`);
    mkdirSync(dirname(kept), { recursive: true });
    renameSync(path, kept);
    yield `Moved ${path} to ${kept}.`;
  }
}

function* removePackages(all: { source: string; folder?: string }[]): Iterable<string> {
  for (const { source, folder } of all) {
    runProgram("pi", ["remove", /^\w+:/.test(source) ? source : (folder ?? source)], defaultAgentDir());
    yield `Removed the package ${source} from pi.`;
  }
}

export const pi: Installer = {
  *install() {
    const path = extensionPath();
    yield* removePackages(packages().filter(({ folder }) => folder !== PACKAGE));
    if (folderAt(path) !== PACKAGE) yield* removeExtension();
    if (!existsSync(path) && packages().length === 0) {
      mkdirSync(dirname(path), { recursive: true });
      symlinkSync(PACKAGE, path, "junction");
      yield `Linked ${path} to ${PACKAGE}.`;
    }
  },
  *remove() {
    yield* removePackages(packages());
    yield* removeExtension();
  },
  nextSteps: [
    "Start pi in a project, or type /reload in a running one. Then, in that folder:",
    '  pi-inbox send . "Say hello"',
  ].join("\n"),
  update: "pi update",
  check() {
    const path = extensionPath();
    if (statOf(path) && !existsSync(path)) return { problems: [`${path} leads nowhere. Run pi-inbox setup pi.`] };
    const folder = folderAt(path) ?? packages()[0]?.folder;
    return folder
      ? { folder, ownsFolder: folder.startsWith(folderAt(defaultAgentDir()) + sep), problems: [] }
      : undefined;
  },
};
