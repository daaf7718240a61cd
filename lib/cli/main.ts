import { AddressError } from "../mailbox/address.ts";
import { clean, codeOf, messageOf } from "../message/text.ts";
import { EXIT, print, type Run, UsageError } from "./command.ts";
import { type Flags, readArguments, suggest } from "./flags.ts";
import { HELP } from "./help.ts";
import { cancel, log, show } from "./history.ts";
import { doctor, list, peers, prune, release } from "./inspect.ts";
import { ask, reply, send } from "./messaging.ts";
import { PACKAGE, versionAt } from "./setup/installer.ts";
import { setup } from "./setup/setup.ts";

interface Command {
  run: Run;
  flags: (keyof Flags)[];
  maxArgs: number;
}

const SANDBOX_HINT = process.env.CODEX_THREAD_ID
  ? " Codex's sandbox hides other sessions and projects, which its inbox tool can reach."
  : "";
const LETTER: Command["flags"] = ["subject", "from", "urgent", "low", "key", "alone", "attach"];

const COMMANDS = new Map<string, Command>([
  ["send", { run: send, flags: [...LETTER, "wait", "timeout"], maxArgs: Infinity }],
  ["ask", { run: ask, flags: [...LETTER, "timeout"], maxArgs: Infinity }],
  ["reply", { run: reply, flags: [...LETTER, "to"], maxArgs: Infinity }],
  ["list", { run: list, flags: [], maxArgs: 1 }],
  ["peers", { run: peers, flags: [], maxArgs: 0 }],
  ["log", { run: log, flags: ["since", "unanswered"], maxArgs: 1 }],
  ["show", { run: show, flags: [], maxArgs: 1 }],
  ["cancel", { run: cancel, flags: [], maxArgs: 1 }],
  ["release", { run: release, flags: [], maxArgs: 2 }],
  ["prune", { run: prune, flags: ["older-than"], maxArgs: 1 }],
  ["setup", { run: setup, flags: ["remove"], maxArgs: 1 }],
  ["doctor", { run: doctor, flags: [], maxArgs: 1 }],
]);

async function run(argv: string[]): Promise<number> {
  const { flags: all, words } = readArguments(argv);
  const { json, help, version, ...flags } = all;
  const [name = "", ...args] = words;
  if (help || version || name === "help") {
    await print(version ? `${versionAt(PACKAGE)}` : HELP);
    return EXIT.done;
  }
  if (name === "mcp") {
    await (await import("../hosts/mcp/server.ts")).serveMcp(`${versionAt(PACKAGE)}`);
    return EXIT.done;
  }
  const command = COMMANDS.get(name);
  if (!command)
    throw new UsageError(
      name ? `There is no command "${name}".${suggest(name, [...COMMANDS.keys()])}` : "A command is missing.",
    );
  const stray = Object.keys(flags).find((flag) => !command.flags.includes(flag as keyof Flags));
  if (stray) throw new UsageError(`${name} does not take --${stray}.`);
  if (args.length > command.maxArgs) throw new UsageError(`${name} does not take "${args[command.maxArgs]}".`);

  const output = await command.run(args, flags);
  if (!json && output.isFailure) console.error(`pi-inbox: ${clean(output.text)}`);
  else await print(json ? JSON.stringify(output.json) : clean(output.text));
  output.afterwards?.();
  return output.status ?? EXIT.done;
}

export async function main(argv: string[]): Promise<number> {
  try {
    return await run(argv);
  } catch (error) {
    if (codeOf(error) === "EPIPE") return EXIT.failed;
    const isUsage = error instanceof UsageError;
    if (argv.includes("--json")) console.log(JSON.stringify({ error: messageOf(error) }));
    else console.error(`pi-inbox: ${messageOf(error)}${isUsage ? " See pi-inbox --help." : SANDBOX_HINT}`);
    if (isUsage) return EXIT.usage;
    return error instanceof AddressError ? EXIT.badTarget : EXIT.failed;
  }
}
