// Makes pi load this copy of the package, through a link in pi's extensions folder, or on Windows as one of pi's packages.
import { existsSync, mkdirSync, renameSync, symlinkSync, unlinkSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join, sep } from "node:path";
import { statOf } from "../../store/door.ts";
import { folderAt, resolvePath } from "../../store/files.ts";
import { PACKAGE } from "../../store/package.ts";
import { HAS_LINKS } from "../../store/platform/files.ts";
import { defaultAgentDir, stateDir } from "../../store/settings.ts";
import type { Change } from "../setup/change.ts";
import { type Installer, readJson, runProgram } from "../setup/installer.ts";
import { installedPackage, lastingPackage } from "../setup/launcher.ts";

const NAME = "pi-inbox-monitor";

const extensionPath = (): string => join(defaultAgentDir(), "extensions", NAME);
const settingsPath = (): string => join(defaultAgentDir(), "settings.json");

/** The entries for our package that `pi install` has recorded, each with the folder from which pi loads the package. */
function packages(): { source: string; folder?: string }[] {
  const agentDir = folderAt(defaultAgentDir()) ?? defaultAgentDir();
  const settings = readJson<{ packages: (string | { source: string })[] }>(join(agentDir, "settings.json"));
  return (settings.packages ?? []).flatMap((entry) => {
    const source = typeof entry === "string" ? entry : entry.source;
    const [, kind = ""] = /^(npm|git|https?|ssh):/.exec(source) ?? [];
    const store = join(agentDir, kind === "npm" ? kind : "git") + sep;
    const folder = kind ? (PACKAGE.startsWith(store) ? PACKAGE : undefined) : folderAt(resolvePath(agentDir, source));
    return source.includes(NAME) || (!kind && !!folder && [PACKAGE, folderAt(installedPackage())].includes(folder))
      ? { source, folder }
      : [];
  });
}

/**
 * Removes our entry from pi's extensions folder. A copied folder may hold the user's own edits, so it is moved to our
 * trash.
 */
function* removeExtension(): Iterable<Change> {
  const path = extensionPath();
  const kept = join(stateDir(defaultAgentDir()), "trash", `${NAME}-${Date.now()}`);
  const move = (): void => {
    mkdirSync(dirname(kept), { recursive: true });
    renameSync(path, kept);
  };
  if (statOf(path)?.isSymbolicLink()) yield { verb: "remove", what: `the link ${path}`, make: () => unlinkSync(path) };
  else if (folderAt(path)) yield { verb: "move", what: `${path} to ${kept}`, make: move };
}

function* removePackages(all: { source: string; folder?: string }[]): Iterable<Change> {
  const file = settingsPath();
  for (const { source, folder } of all) {
    const args = ["remove", /^\w+:/.test(source) ? source : (folder ?? source)];
    yield {
      verb: "remove",
      what: `the package ${source} from pi`,
      make: () => runProgram("pi", args, defaultAgentDir()),
      file,
    };
  }
}

export const pi: Installer = {
  *install() {
    const path = extensionPath();
    const ours = lastingPackage();
    const isOurs = (folder?: string): boolean => folder === ours || folder === PACKAGE;
    const isPackage = packages().some(({ folder }) => isOurs(folder));
    yield* removePackages(packages().filter(({ folder }) => !isOurs(folder)));
    if (isOurs(folderAt(path))) return;
    yield* removeExtension();
    const make = (): void => {
      mkdirSync(dirname(path), { recursive: true });
      symlinkSync(ours, path);
    };
    if (isPackage) return;
    const install = (): string => runProgram("pi", ["install", ours], homedir());
    if (HAS_LINKS) yield { verb: "link", what: `${path} to ${ours}`, make, file: dirname(path) };
    else yield { verb: "add", what: `the package ${ours} to pi`, make: install, file: settingsPath() };
  },
  *remove() {
    yield* removePackages(packages());
    yield* removeExtension();
  },
  nextSteps: 'Start it in a project, or type /reload in a running one. Then try: pi-inbox send . "Say hello"',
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
