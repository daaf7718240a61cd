// Gives Copilot its extension, and turns extensions on.
import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { resolvePath } from "../../store/files.ts";
import { type Installer, present, readText } from "../setup/installer.ts";
import { readSettings, settingsEdit } from "../setup/json-settings.ts";
import { installedPackage, removeStub, writeStub } from "../setup/launcher.ts";

interface CopilotSettings {
  experimental: boolean;
  enabledFeatureFlags: { EXTENSIONS?: boolean };
  extensions: { mode?: string; disabledExtensions?: string[] };
}

const FLAG = ["enabledFeatureFlags", "EXTENSIONS"];
/** This line goes into the extension's file, so that removing the set-up turns off only what we turned on. */
const TURNED_ON = "// It also turned extensions on.\n";

const home = (): string => resolvePath(".", process.env.COPILOT_HOME || "~/.copilot");
const settingsPath = (): string => join(home(), "settings.json");
const stubPath = (): string => join(home(), "extensions", "pi-inbox", "extension.mjs");
const wasTurnedOn = (): boolean => !!readText(stubPath())?.includes(TURNED_ON);

function isOn(): boolean {
  const { experimental, enabledFeatureFlags } = readSettings<CopilotSettings>(settingsPath());
  return enabledFeatureFlags?.EXTENSIONS ?? experimental ?? false;
}

export const copilot: Installer = {
  *install() {
    const note = !isOn() || wasTurnedOn() ? TURNED_ON : "";
    const sdk = 'import { joinSession } from "@github/copilot-sdk/extension";';
    yield* writeStub(
      stubPath(),
      "copilot/extension.mjs",
      (url) => `${note}${sdk}\nimport { serve } from ${url};\n\nawait serve(joinSession);`,
    );
    if (isOn()) return;
    const what = `on Copilot's experimental extensions in ${settingsPath()}, so those of a project that you trust load too`;
    yield { verb: "turn", what, ...settingsEdit(settingsPath(), FLAG, { set: true }) };
  },
  *remove() {
    const what = `extensions off again in ${settingsPath()}`;
    if (wasTurnedOn() && isOn())
      yield { verb: "turn", what, ...settingsEdit(settingsPath(), FLAG, { set: undefined }) };
    yield* removeStub(dirname(stubPath()));
  },
  nextSteps:
    "Restart it with --allow-tool='custom-tool(inbox)', so that it can reply while you are away. Each wake is billed as a request.",
  update: "copilot update",
  switchedOff() {
    const { mode, disabledExtensions = [] } = readSettings<CopilotSettings>(settingsPath()).extensions ?? {};
    const isOff = mode === "disabled" || disabledExtensions.includes("user:pi-inbox");
    return present(isOff && `"extensions" in ${settingsPath()} turns the mailbox off. Enable it with /extensions.`);
  },
  check() {
    if (!existsSync(stubPath())) return undefined;
    const problems = present(!isOn() && `Extensions are off in ${settingsPath()}. Run pi-inbox setup copilot.`);
    return { folder: installedPackage(), problems };
  },
};
