// The user's settings. Settings come from the agent dir alone, so that a project cannot loosen them.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { causeOf, codeOf, oneLine } from "../message/text.ts";
import { resolvePath } from "./files.ts";

export interface Settings {
  sweepSeconds: number;
  maxInlineBytes: number;
  maxHops: number;
  backgroundSeconds: number;
  midRun: boolean;
  holdBacklog: boolean;
  maxChildren: number;
  sessionHost: "pi" | "taiji";
  notify: string[];
  machines: string[];
}

export const DEFAULTS: Settings = {
  sweepSeconds: 15,
  maxInlineBytes: 64 * 1024,
  maxHops: 20,
  // This is shorter than the default wait of an `ask`.
  backgroundSeconds: 240,
  midRun: true,
  holdBacklog: false,
  maxChildren: 8,
  sessionHost: "pi",
  notify: [],
  machines: [],
};

type Rule = [expected: string, accepts: (value: unknown) => boolean];

const wholeNumber = (least: number): Rule => [
  `a whole number, ${least} or more`,
  (value) => Number.isInteger(value) && (value as number) >= least,
];
const words = (expected: string, pattern = /^/): Rule => [
  expected,
  (value) => Array.isArray(value) && value.every((word) => typeof word === "string" && pattern.test(word)),
];
const flag: Rule = ["true or false", (value) => typeof value === "boolean"];

const RULES: Record<keyof Settings, Rule> = {
  sweepSeconds: ["a number from 0.1 to 86400", (value) => typeof value === "number" && value >= 0.1 && value <= 86_400],
  maxInlineBytes: wholeNumber(1),
  maxHops: wholeNumber(0),
  backgroundSeconds: wholeNumber(0),
  midRun: flag,
  holdBacklog: flag,
  maxChildren: wholeNumber(0),
  sessionHost: ['"pi" or "taiji"', (value) => value === "pi" || value === "taiji"],
  notify: words('a command as a list of words, such as ["notify-send", "Agents"]'),
  machines: words('a list of names that ssh knows, such as ["build"]', /^\w[\w.@-]*$/),
};

/** Returns the agent dir to use when the host does not name one. */
export function defaultAgentDir(): string {
  return resolvePath(".", process.env.PI_CODING_AGENT_DIR || "~/.pi/agent");
}

export function stateDir(agentDir: string): string {
  return join(agentDir, "inbox-monitor");
}

export function loadSettings(agentDir: string, warn: (problem: string) => void): Settings {
  const path = join(agentDir, "inbox-monitor.json");
  const settings = { ...DEFAULTS };
  for (const [key, value] of Object.entries(readObject(path, warn))) {
    if (!Object.hasOwn(RULES, key)) {
      warn(`${path}: "${oneLine(key)}" is not a setting. The settings are ${Object.keys(RULES).join(", ")}.`);
      continue;
    }
    const [expected, accepts] = RULES[key as keyof Settings];
    if (accepts(value)) Object.assign(settings, { [key]: value });
    else warn(`${path}: "${key}" must be ${expected}. Using ${String(DEFAULTS[key as keyof Settings]) || "none"}.`);
  }
  return settings;
}

function readObject(path: string, warn: (problem: string) => void): object {
  try {
    const parsed: unknown = JSON.parse(new TextDecoder().decode(readFileSync(path)));
    if (parsed && typeof parsed === "object" && !Array.isArray(parsed)) return parsed;
    warn(`${path} must hold a JSON object. Using the defaults.`);
  } catch (error) {
    if (codeOf(error) !== "ENOENT") warn(`${path} cannot be read (${causeOf(error)}). Using the defaults.`);
  }
  return {};
}
