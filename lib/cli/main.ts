import { codeOf, errorText, suggest } from "../message/text.ts";
import { AddressError } from "../post/address.ts";
import { VERSION } from "../store/package.ts";
import type { Shell } from "./command.ts";
import { ERROR_CODES, EXIT, emit, PROCESS_SHELL } from "./command.ts";
import { COMMANDS } from "./commands.ts";
import { type Flags, readArguments, UsageError } from "./flags.ts";

const SANDBOX_HINT = " Codex's sandbox hides other sessions and projects, which its inbox tool can reach.";

async function run(argv: string[], shell: Shell): Promise<number> {
  const done = (text: string): Promise<number> => shell.print(text).then(() => EXIT.done);
  const loadHelp = (): Promise<typeof import("./help.ts")> => import("./help.ts");
  if (argv.length === 0) return done((await loadHelp()).help(true));
  // The scripts of `completion` call back with the words that have been typed so far, which may not be a valid command yet.
  if (argv[0] === "completion" && argv[1] === "--")
    return done(await (await import("./candidates.ts")).candidatesFor(argv.slice(2), shell));
  const { flags, words } = readArguments(argv);
  const wantsHelp = flags.help || words[0] === "help";
  const [name = "", ...args] = words.slice(words[0] === "help" ? 1 : 0);
  if (flags.version) return done(VERSION);
  if (wantsHelp && !name) return done((await loadHelp()).help());
  const command = COMMANDS.get(name);
  if (!name) throw new UsageError("A command is missing.");
  if (!command) throw new UsageError(`There is no command "${name}".${suggest(name, [...COMMANDS.keys()])}`);
  if (wantsHelp) return done((await loadHelp()).helpOf(name, command));

  const stray = Object.keys(flags).find((flag) => flag !== "json" && !command.flags?.includes(flag as keyof Flags));
  const extra = /(\[text\]|\.\.\.)$/.test(command.args) ? undefined : args[command.args.match(/\S+/g)?.length ?? 0];
  if (stray) throw new UsageError(`${name} does not take --${stray}.`);
  if (extra !== undefined) throw new UsageError(`${name} does not take "${extra}".`);
  if (name === "mcp") await (await import("../hosts/mcp/server.ts")).serveMcp(VERSION, args[0]);
  if (name === "remote") await (await import("../post/far.ts")).serveFar(shell.openHome(shell.warn));
  const perform = await command.load?.();
  if (!perform) return EXIT.done;

  return emit(await perform(args, flags, shell), flags, shell);
}

export async function main(argv: string[], shell = PROCESS_SHELL): Promise<number> {
  try {
    return await run(argv, shell);
  } catch (error) {
    if (codeOf(error) === "EPIPE") return EXIT.failed;
    const isUsage = error instanceof UsageError;
    const [name = ""] = argv;
    const hint = isUsage
      ? ` See pi-inbox ${COMMANDS.has(name) ? `${name} ` : ""}--help.`
      : shell.env.CODEX_THREAD_ID
        ? SANDBOX_HINT
        : "";
    const status = isUsage ? EXIT.usage : error instanceof AddressError ? EXIT.badTarget : EXIT.failed;
    if (argv.includes("--json"))
      await shell.print(JSON.stringify({ error: errorText(error), code: ERROR_CODES[status] }));
    else shell.warn(`pi-inbox: ${errorText(error)}${hint}`);
    return status;
  }
}
