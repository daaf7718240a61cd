// `pi-inbox`: arguments in, output and an exit code out.
import { readFileSync } from "node:fs";
import { parseArgs } from "node:util";
import { hook } from "../hosts/claude-code/hook.ts";
import { AddressError } from "../mailbox/address.ts";
import { clean, codeOf, messageOf } from "../message/text.ts";
import { Context, EXIT, type Flags, type Output, print, UsageError } from "./command.ts";
import { HELP } from "./help.ts";
import { doctor, list, peers, pruneRead } from "./inspect.ts";
import { ask, reply, sendMessage } from "./messaging.ts";

interface Command {
  run(context: Context, args: string[], flags: Flags): Promise<Output>;
  flags: (keyof Flags)[];
  maxArgs: number;
}

const COMMANDS = new Map<string, Command>([
  ["send", { run: sendMessage, flags: ["subject", "urgent", "wait", "timeout"], maxArgs: Infinity }],
  ["ask", { run: ask, flags: ["subject", "urgent", "timeout"], maxArgs: Infinity }],
  ["reply", { run: reply, flags: ["subject", "urgent"], maxArgs: Infinity }],
  ["list", { run: list, flags: [], maxArgs: 1 }],
  ["peers", { run: peers, flags: [], maxArgs: 0 }],
  ["prune", { run: pruneRead, flags: ["older-than"], maxArgs: 1 }],
  ["doctor", { run: doctor, flags: [], maxArgs: 1 }],
]);

const OPTIONS = {
  subject: { type: "string" },
  urgent: { type: "boolean" },
  wait: { type: "boolean" },
  timeout: { type: "string" },
  "older-than": { type: "string" },
  json: { type: "boolean" },
  help: { type: "boolean", short: "h" },
  version: { type: "boolean", short: "v" },
} as const;

async function run(argv: string[]): Promise<number> {
  const { values, positionals } = parseArgs({ args: argv, options: OPTIONS, allowPositionals: true });
  const { json, help, version, ...flags } = values;
  const [name = "", ...args] = positionals;
  if (help || version) {
    await print(help ? HELP : JSON.parse(readFileSync(new URL("../../package.json", import.meta.url), "utf8")).version);
    return EXIT.done;
  }
  const command = COMMANDS.get(name);
  if (!command) throw new UsageError(name ? `There is no command "${name}".` : "A command is missing.");
  const stray = Object.keys(flags).find((flag) => !command.flags.includes(flag as keyof Flags));
  if (stray) throw new UsageError(`${name} does not take --${stray}.`);
  if (args.length > command.maxArgs) throw new UsageError(`${name} does not take "${args[command.maxArgs]}".`);

  const output = await command.run(new Context(), args, flags);
  // A script that captures the answer must not take a time-out's notice for one.
  if (!json && output.status === EXIT.timedOut) console.error(`pi-inbox: ${clean(output.text)}`);
  else await print(json ? JSON.stringify(output.json) : clean(output.text));
  output.afterwards?.();
  return output.status ?? EXIT.done;
}

export async function main(argv: string[]): Promise<number> {
  if (argv[0] === "hook" && !argv.includes("--help")) return hook();
  try {
    return await run(argv);
  } catch (error) {
    if (codeOf(error) === "EPIPE") return EXIT.failed;
    const isUsage = error instanceof UsageError || codeOf(error)?.startsWith("ERR_PARSE_ARGS");
    if (argv.includes("--json")) console.log(JSON.stringify({ error: messageOf(error) }));
    else console.error(`pi-inbox: ${messageOf(error)}${isUsage ? " See pi-inbox --help." : ""}`);
    if (isUsage) return EXIT.usage;
    return error instanceof AddressError ? EXIT.badTarget : EXIT.failed;
  }
}
