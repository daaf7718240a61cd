// Installs the plugin with Claude Code's own commands. The plugin runs from this package, whose plugin folder serves as a
// marketplace with one entry.
import { join } from "node:path";
import { folderAt } from "../../store/files.ts";
import { PLATFORM } from "../../store/platform/system.mjs";
import type { Change } from "../setup/change.ts";
import { hooksEdit, ourHandlers } from "../setup/hooks-file.ts";
import { type Installer, present, readJson, runProgram } from "../setup/installer.ts";
import { installedPackage } from "../setup/launcher.ts";
import { configDir } from "./shim.ts";

interface ClaudeSettings {
  enabledPlugins: Record<string, boolean>;
  extraKnownMarketplaces: Record<string, { source?: { path?: string } }>;
  disableAllHooks: boolean;
}

const NAME = "pi-inbox";
const ID = `${NAME}@${NAME}`;
const MANAGED: Partial<Record<NodeJS.Platform, string>> = {
  darwin: "/Library/Application Support/ClaudeCode",
  win32: "C:\\Program Files\\ClaudeCode",
};
const MANAGED_SWITCHES = ["disableAllHooks", "allowManagedHooksOnly", "allowManagedModsOnly"];

const settingsPath = (): string => join(configDir(), "settings.json");

function state(): { isEnabled?: boolean; folder?: string; hasOldHook: boolean } {
  const { enabledPlugins, extraKnownMarketplaces } = readJson<ClaudeSettings>(settingsPath());
  return {
    isEnabled: enabledPlugins?.[ID],
    folder: extraKnownMarketplaces?.[NAME]?.source?.path,
    hasOldHook: ourHandlers(settingsPath()).length > 0,
  };
}

function* removePlugin(): Iterable<Change> {
  const { isEnabled, folder } = state();
  const file = settingsPath();
  const make = (): void => {
    if (isEnabled !== undefined) runProgram("claude", ["plugin", "uninstall", ID]);
    if (folder) runProgram("claude", ["plugin", "marketplace", "remove", NAME]);
  };
  if (folder || isEnabled !== undefined)
    yield { verb: "remove", what: `the plugin ${NAME} of ${folder} from ${file}`, make, file };
}

function* removeOldHook(): Iterable<Change> {
  const edit = hooksEdit(settingsPath(), {});
  if (edit) yield { verb: "remove", what: `the "pi-inbox hook" commands from ${settingsPath()}`, ...edit };
}

export const claude: Installer = {
  *install() {
    const { isEnabled, folder = "" } = state();
    const path = installedPackage("lib", "hosts", "claude-code", "plugin");
    const settings = {
      extraKnownMarketplaces: { [NAME]: { source: { source: "directory", path } } },
      enabledPlugins: { [ID]: true },
    };
    if (!isEnabled || (folderAt(folder) ?? folder) !== (folderAt(path) ?? path)) {
      yield* removePlugin();
      yield {
        verb: "install",
        what: `the plugin ${NAME} in ${settingsPath()} and ${join(configDir(), "plugins")}. It runs from ${path}`,
        make: () => runProgram("claude", ["plugin", "install", NAME, "--marketplace", path]),
        file: settingsPath(),
        lines: JSON.stringify(settings, null, 2),
      };
    }
    yield* removeOldHook();
  },
  *remove() {
    yield* removePlugin();
    yield* removeOldHook();
  },
  nextSteps: "Restart it. Mail arrives only in a folder that you have told it to trust.",
  update: "claude update",
  switchedOff() {
    const path = join(MANAGED[PLATFORM] ?? "/etc/claude-code", "managed-settings.json");
    const managed = readJson<Record<string, boolean>>(path);
    return present(
      readJson<ClaudeSettings>(settingsPath()).disableAllHooks &&
        `"disableAllHooks" in ${settingsPath()} turns the mailbox off. Remove it.`,
      ...MANAGED_SWITCHES.map(
        (key) =>
          managed[key] &&
          `"${key}" in ${path} keeps mail from waking it. Ask your administrator to allow the plugin, or have it run pi-inbox read.`,
      ),
    );
  },
  check() {
    const { isEnabled, folder, hasOldHook } = state();
    if (!folder && isEnabled === undefined && !hasOldHook) return undefined;
    return {
      folder: folder && join(folder, "../../../.."),
      notes: folder ? [] : ["It has only the hook, which cannot wake it. Run pi-inbox setup claude."],
      problems: present(folder && !isEnabled && "Its plugin is disabled. Run pi-inbox setup claude."),
    };
  },
};
