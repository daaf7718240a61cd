// Reads the command line, with errors that a person can act on.
import { parseArgs } from "node:util";
import { suggest } from "../message/text.ts";

export class UsageError extends Error {}

export const OPTIONS = {
  subject: { type: "string", short: "s" },
  from: { type: "string" },
  key: { type: "string" },
  attach: { type: "string", multiple: true },
  urgent: { type: "boolean" },
  low: { type: "boolean" },
  alone: { type: "boolean" },
  in: { type: "string" },
  at: { type: "string" },
  expires: { type: "string" },
  wait: { type: "boolean" },
  "no-wait": { type: "boolean" },
  timeout: { type: "string" },
  to: { type: "string" },
  "older-than": { type: "string" },
  since: { type: "string" },
  grep: { type: "string" },
  unanswered: { type: "boolean" },
  follow: { type: "boolean", short: "f" },
  backlog: { type: "boolean" },
  all: { type: "boolean" },
  as: { type: "string" },
  "dry-run": { type: "boolean" },
  remove: { type: "boolean" },
  json: { type: "boolean" },
  help: { type: "boolean", short: "h" },
  version: { type: "boolean", short: "v" },
} as const;

export type Flags = ReturnType<typeof parseArgs<{ options: typeof OPTIONS }>>["values"];

export function readArguments(args: string[]): { flags: Flags; words: string[] } {
  const { values, positionals, tokens } = parseArgs({ args, options: OPTIONS, strict: false, tokens: true });
  for (const token of tokens) {
    if (token.kind !== "option") continue;
    const { name, rawName, value, inlineValue, index } = token;
    const type = Object.hasOwn(OPTIONS, name) && OPTIONS[name as keyof Flags].type;
    if (!type) {
      const near = suggest(
        rawName,
        Object.keys(OPTIONS).map((option) => `--${option}`),
      );
      throw new UsageError(
        `There is no option ${args[index]}.${near || " Put -- before a text that starts with a dash."}`,
      );
    }
    if (type === "boolean" && value !== undefined) throw new UsageError(`${rawName} takes no value.`);
    if (type === "string" && (value === undefined || (!inlineValue && /^--\w/.test(value))))
      throw new UsageError(`${rawName} needs a value.`);
  }
  return { flags: values as Flags, words: positionals };
}
