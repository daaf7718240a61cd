// Every subcommand: what it takes, what it does, and an example. `--help` is made from this.
import type { Run } from "./command.ts";
import type { Flags } from "./flags.ts";

export interface Command {
  /** Loads the command's code. The commands that another program starts, and that speak its protocol, have no `load`. */
  load?(): Promise<Run>;
  /** The arguments, as the usage line spells them. `[text]` and `<id>...` take any number of words. */
  args: string;
  summary: string;
  flags?: (keyof Flags)[];
  /** The help for those flags that mean something else in this command. */
  meanings?: Partial<Record<keyof Flags, string>>;
  example: string;
  /** Only other programs run the command, so the short help and the completions leave it out. */
  isNeverTyped?: boolean;
}

const DRAFT: (keyof Flags)[] = ["subject", "from", "attach", "urgent", "low", "key", "alone", "in", "at", "expires"];

export const COMMANDS = new Map<string, Command>(
  Object.entries({
    send: {
      load: async () => (await import("./send.ts")).send,
      args: "<to> [text]",
      summary: "send a message",
      flags: [...DRAFT, "wait", "timeout"],
      example: 'npm test 2>&1 | pi-inbox send api -s "Nightly tests"',
    },
    ask: {
      load: async () => (await import("./waiting.ts")).ask,
      args: "<to> [text]",
      summary: "send a question and print the answer",
      flags: [...DRAFT, "timeout", "no-wait"],
      example: 'pi-inbox ask api "Which fields does /orders return?"',
    },
    wait: {
      load: async () => (await import("./waiting.ts")).wait,
      args: "<id>...",
      summary: "print the answers to earlier questions",
      flags: ["timeout"],
      example: 'pi-inbox wait $(pi-inbox ask any --no-wait "Fix #12.")',
    },
    reply: {
      load: async () => (await import("./waiting.ts")).reply,
      args: "<id> [text]",
      summary: "answer a message for you, or one read here",
      flags: [...DRAFT, "to"],
      example: 'pi-inbox reply question.md "Use port 8080."',
    },
    read: {
      load: async () => (await import("./read.ts")).read,
      args: "[project]",
      summary: "take and print the mail that waits here",
      flags: ["wait", "timeout", "as"],
      meanings: { wait: "wait until there is some", timeout: "how long to wait (default: for ever)" },
      example: "pi-inbox read --wait --as worker",
    },
    list: {
      load: async () => (await import("./inspect.ts")).list,
      args: "[project]",
      summary: "waiting, held and recently read mail",
      example: "pi-inbox list user",
    },
    top: {
      load: async () => (await import("./top/top.ts")).top,
      args: "",
      summary: "a live screen of what waits for you",
      example: "pi-inbox top",
    },
    peers: {
      load: async () => (await import("./peers.ts")).peers,
      args: "[machine:]",
      summary: "running sessions",
      example: "pi-inbox peers --json",
    },
    log: {
      load: async () => (await import("./history.ts")).log,
      args: "[project]",
      summary: "who said what, and what became of it",
      flags: ["since", "unanswered", "grep", "follow"],
      example: "pi-inbox log --since 15m --follow",
    },
    show: {
      load: async () => (await import("./history.ts")).show,
      args: "<id>",
      summary: "a message, and the exchange around it",
      example: "pi-inbox show ci.md",
    },
    cancel: {
      load: async () => (await import("./history.ts")).cancel,
      args: "<id>",
      summary: "take back a message that still waits",
      example: "pi-inbox cancel ci.md",
    },
    dismiss: {
      load: async () => (await import("./inspect.ts")).dismiss,
      args: "<id>",
      summary: "put away mail for you, or discard a held file",
      example: "pi-inbox dismiss 9f4k7bcn",
    },
    again: {
      load: async () => (await import("./history.ts")).again,
      args: "<id>",
      summary: "deliver a message that was read once more",
      example: "pi-inbox again ci.md",
    },
    release: {
      load: async () => (await import("./inspect.ts")).release,
      args: "<file> [project]",
      summary: "let a held message through",
      flags: ["backlog"],
      example: "pi-inbox release ci.md",
    },
    prune: {
      load: async () => (await import("./inspect.ts")).prune,
      args: "[project]",
      summary: "delete old mail and log entries",
      flags: ["older-than"],
      example: "pi-inbox prune --older-than 30d",
    },
    setup: {
      load: async () => (await import("./setup.ts")).setup,
      args: "[agent]",
      summary: "connect an agent, or list those installed",
      flags: ["all", "remove", "dry-run"],
      example: "pi-inbox setup claude",
    },
    doctor: {
      load: async () => (await import("./doctor.ts")).doctor,
      args: "[project]",
      summary: "say why mail is not arriving",
      example: "pi-inbox doctor",
    },
    completion: {
      load: async () => (await import("./completion.ts")).completion,
      args: "<shell>",
      summary: "print the completions for bash, zsh or fish",
      example:
        "source <(pi-inbox completion bash)   # in ~/.bashrc\n  pi-inbox completion fish | source    # in config.fish",
    },
    mcp: {
      args: "[folder]",
      summary: "serve the inbox tool to an MCP client",
      example: "claude mcp add mail -- pi-inbox mcp",
    },
    remote: {
      isNeverTyped: true,
      args: "",
      summary: "serve another machine, which runs it by ssh",
      example: `restrict,command="~/.pi-inbox/bin/pi-inbox remote" ssh-ed25519 AAAA…   # in authorized_keys`,
    },
    hook: {
      isNeverTyped: true,
      args: "",
      summary: "Claude Code's command hook",
      example: "PI_INBOX_HOOK=off claude   # turns it off",
    },
  } satisfies Record<string, Command>),
);
