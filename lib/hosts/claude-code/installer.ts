// Installs the plugin with Claude Code's own commands. It runs from this package, as a marketplace of one.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { PACKAGE } from "../../store/package.ts";
import { findProgram } from "../../store/platform.ts";
import { ourHandlers, setOurHandlers } from "../setup/hooks-file.ts";
import { type Installer, readJson, runProgram, versionAt } from "../setup/installer.ts";
import { configDir } from "./shim.ts";

interface Settings {
  enabledPlugins: Record<string, boolean>;
  extraKnownMarketplaces: Record<string, { source?: { path?: string } }>;
  disableAllHooks: boolean;
}

const NAME = "pi-inbox";
const ID = `${NAME}@${NAME}`;
const PLUGIN = join(PACKAGE, "lib", "hosts", "claude-code", "plugin");

const settingsPath = (): string => join(configDir(), "settings.json");

function state(): { isEnabled?: boolean; folder?: string; hasOldHook: boolean; areHooksOff?: boolean } {
  const { enabledPlugins, extraKnownMarketplaces, disableAllHooks } = readJson<Settings>(settingsPath());
  return {
    isEnabled: enabledPlugins?.[ID],
    folder: extraKnownMarketplaces?.[NAME]?.source?.path,
    hasOldHook: ourHandlers(settingsPath()).length > 0,
    areHooksOff: disableAllHooks,
  };
}

function* removePlugin(): Iterable<string> {
  const { isEnabled, folder } = state();
  if (isEnabled !== undefined) runProgram("claude", ["plugin", "uninstall", ID]);
  if (folder) runProgram("claude", ["plugin", "marketplace", "remove", NAME]);
  if (folder || isEnabled !== undefined) yield `Removed the plugin ${NAME} of ${folder} from ${settingsPath()}.`;
}

function* removeOldHook(): Iterable<string> {
  if (setOurHandlers(settingsPath(), {})) yield `Removed the "pi-inbox hook" commands from ${settingsPath()}.`;
}

export const claude: Installer = {
  *install() {
    const { isEnabled, folder } = state();
    if (!isEnabled || folder !== PLUGIN) {
      yield* removePlugin();
      runProgram("claude", ["plugin", "install", NAME, "--marketplace", PLUGIN]);
      yield `Installed the plugin ${NAME} in ${settingsPath()} and ${join(configDir(), "plugins")}. It runs from ${PLUGIN}.`;
    }
    yield* removeOldHook();
  },
  *remove() {
    yield* removePlugin();
    yield* removeOldHook();
  },
  nextSteps: "Restart claude. In a new folder it asks whether you trust it, and mail arrives only if you do.",
  check() {
    const { isEnabled, folder, hasOldHook, areHooksOff } = state();
    if (!folder && isEnabled === undefined && !hasOldHook) return undefined;
    const isThere = !!folder && existsSync(join(folder, "hooks", "hooks.json"));
    const problems = [
      areHooksOff && `"disableAllHooks" in ${settingsPath()} turns the mailbox off. Remove it.`,
      folder && !isThere && `Its plugin's folder ${folder} has gone. Run pi-inbox setup claude.`,
      isThere && !isEnabled && "Its plugin is disabled. Run pi-inbox setup claude.",
      !findProgram("node") && "Its plugin needs node on the PATH.",
    ];
    return {
      version: isThere ? versionAt(join(folder, "../../../..")) : undefined,
      notes: folder ? [] : ["It has only the hook, which cannot wake it. Run pi-inbox setup claude."],
      problems: problems.filter((problem) => typeof problem === "string"),
    };
  },
};
