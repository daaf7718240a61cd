// Gives opencode its two plugins: an entry in `tui.json`, and a file in `plugins/`.
import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { type Installer, present } from "../setup/installer.ts";
import { readSettings, settingsEdit } from "../setup/json-settings.ts";
import { installedPackage, removeStub, writeStub } from "../setup/launcher.ts";

const configDir = (): string => join(process.env.XDG_CONFIG_HOME || join(homedir(), ".config"), "opencode");
const stubPath = (): string => join(configDir(), "plugins", "pi-inbox.js");
const entry = (): string => installedPackage("lib", "hosts", "opencode", "tui.ts");

function settingsPath(): string {
  return [join(configDir(), "tui.jsonc")].find(existsSync) ?? join(configDir(), "tui.json");
}

const hasEntry = (): boolean => !!readSettings<{ plugin: unknown[] }>(settingsPath()).plugin?.includes(entry());

export const opencode: Installer = {
  *install() {
    const edit = settingsEdit(settingsPath(), ["plugin"], { add: entry() });
    if (!hasEntry()) yield { verb: "add", what: `the plugin ${entry()} to ${settingsPath()}`, ...edit };
    yield* writeStub(stubPath(), "opencode/server.ts", (url) => `export { default } from ${url};`);
  },
  *remove() {
    const edit = settingsEdit(settingsPath(), ["plugin"], { remove: entry() });
    if (hasEntry()) yield { verb: "remove", what: `our plugin from ${settingsPath()}`, ...edit };
    yield* removeStub(stubPath());
  },
  nextSteps: "Restart it.",
  update: "opencode upgrade",
  switchedOff: () =>
    present(
      readSettings<{ plugin_enabled: Record<string, boolean> }>(settingsPath()).plugin_enabled?.["pi-inbox"] ===
        false && `"plugin_enabled" in ${settingsPath()} turns the mailbox off. Remove "pi-inbox" there.`,
      /^(1|true)$/i.test(process.env.OPENCODE_PURE ?? "") && "OPENCODE_PURE turns all plugins off. Unset it.",
    ),
  check() {
    const halves = [hasEntry(), existsSync(stubPath())];
    if (!halves.includes(true)) return undefined;
    const problems = present(
      halves.includes(false) && "One of its two plugins is missing. Run pi-inbox setup opencode.",
    );
    return { folder: installedPackage(), problems };
  },
};
