// Gives opencode its two plugins. In version 1, the plugins are an entry in `tui.json` and a file in `plugins/`. In version
// 2, they are two files in one subfolder of `plugins/`.
import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { isOlder } from "../../store/package.ts";
import { findProgram } from "../../store/platform/programs.ts";
import type { Change } from "../setup/change.ts";
import { type Installer, present, runProgram } from "../setup/installer.ts";
import { readSettings, settingsEdit } from "../setup/json-settings.ts";
import { installedPackage, removeStub, writeStub } from "../setup/launcher.ts";

/** The oldest release of opencode 2 that we support. The spec's `oldest` gives the oldest release of opencode 1. */
const OLDEST_2 = "2.2.5";

const inConfig = (...names: string[]): string =>
  join(process.env.XDG_CONFIG_HOME || join(homedir(), ".config"), "opencode", ...names);
/**
 * A path in the configuration folder of opencode 2. Version 2 reads `OPENCODE_CONFIG_DIR` instead of the usual folder,
 * while version 1 reads both.
 */
const inConfigOf2 = (...names: string[]): string => join(process.env.OPENCODE_CONFIG_DIR || inConfig(), ...names);
const settingsPath = (name: string, at = inConfig): string =>
  [at(`${name}.jsonc`)].find(existsSync) ?? at(`${name}.json`);
const reExport = (url: string): string => `export { default } from ${url};`;

const entryOf1 = (): string => installedPackage("lib", "hosts", "opencode", "tui.ts");
const stubOf1 = (): string => inConfig("plugins", "pi-inbox.js");
const folderOf2 = (): string => inConfigOf2("plugins", "pi-inbox");
const HALVES_OF_2 = ["tui", "server"];

function lists(path: string, key: string, item: string): boolean {
  const list = readSettings<Record<string, unknown>>(path)[key];
  return Array.isArray(list) && list.includes(item);
}

/** Whether each of a major version's two plugins is in place. */
function halvesOf(major: 1 | 2): boolean[] {
  if (major === 2) return HALVES_OF_2.map((half) => existsSync(join(folderOf2(), `${half}.js`)));
  return [lists(settingsPath("tui"), "plugin", entryOf1()), existsSync(stubOf1())];
}

/** A later major version gets the newest plugins that we have, and `setup` says that it is untested. */
const majorOf = (version: string): 1 | 2 => (isOlder(version, "2.0.0") ? 1 : 2);

/**
 * The installed major version of opencode. If opencode is not on the PATH, we go by its files: only version 2 has
 * `cli.json`.
 */
function installedMajor(): 1 | 2 {
  const version = findProgram("opencode") && /\d+\.\d+\.\d+/.exec(runProgram("opencode", ["--version"]))?.[0];
  if (version) return majorOf(version);
  return [folderOf2(), inConfigOf2("cli.json")].some(existsSync) ? 2 : 1;
}

function* install1(): Iterable<Change> {
  const path = settingsPath("tui");
  const edit = settingsEdit(path, ["plugin"], { add: entryOf1() });
  if (!lists(path, "plugin", entryOf1())) yield { verb: "add", what: `the plugin ${entryOf1()} to ${path}`, ...edit };
  yield* writeStub(stubOf1(), "opencode/server.ts", reExport);
}

/**
 * Removes the plugins for version 1. We also look in `cli.json`, because opencode 2 copies the entries of `tui.json`
 * there at its first start.
 */
function* remove1(): Iterable<Change> {
  for (const [path, key] of [
    [settingsPath("tui"), "plugin"],
    [inConfigOf2("cli.json"), "plugins"],
  ] as const) {
    const edit = settingsEdit(path, [key], { remove: entryOf1() });
    if (lists(path, key, entryOf1())) yield { verb: "remove", what: `our plugin from ${path}`, ...edit };
  }
  yield* removeStub(stubOf1());
}

export const opencode: Installer = {
  *install() {
    if (installedMajor() === 1) {
      yield* install1();
      return yield* removeStub(folderOf2());
    }
    for (const half of HALVES_OF_2)
      yield* writeStub(join(folderOf2(), `${half}.js`), `opencode/v2/${half}.ts`, reExport);
    yield* remove1();
  },
  *remove() {
    yield* remove1();
    yield* removeStub(folderOf2());
  },
  nextSteps: "Restart it.",
  update: "opencode upgrade",
  switchedOff(version) {
    if (version && majorOf(version) === 2)
      return present(
        isOlder(version, OLDEST_2) &&
          `This is opencode ${version}, and the mailbox needs ${OLDEST_2} or later. Run opencode upgrade.`,
        ...[inConfigOf2("cli.json"), settingsPath("opencode", inConfigOf2)].map(
          (path) =>
            lists(path, "plugins", "-pi-inbox") &&
            `"plugins" in ${path} turns the mailbox off. Remove "-pi-inbox" there.`,
        ),
      );
    const path = settingsPath("tui");
    return present(
      readSettings<{ plugin_enabled: Record<string, boolean> }>(path).plugin_enabled?.["pi-inbox"] === false &&
        `"plugin_enabled" in ${path} turns the mailbox off. Remove "pi-inbox" there.`,
      /^(1|true)$/i.test(process.env.OPENCODE_PURE ?? "") && "OPENCODE_PURE turns all plugins off. Unset it.",
    );
  },
  mismatchWith(version) {
    if (halvesOf(majorOf(version)).includes(true)) return undefined;
    return `This is opencode ${version}, and the plugins that are set up are for another major version. Run pi-inbox setup opencode.`;
  },
  check() {
    const halves = [halvesOf(2), halvesOf(1)].find((each) => each.includes(true));
    if (!halves) return undefined;
    const problems = present(
      halves.includes(false) && "One of its two plugins is missing. Run pi-inbox setup opencode.",
    );
    return { folder: installedPackage(), problems };
  },
};
