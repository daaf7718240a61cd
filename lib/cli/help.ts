// `--help`, for the whole program and for one command.
import { COMMANDS, type Command } from "./commands.ts";
import type { Flags } from "./flags.ts";
import { Table } from "./table.ts";

export const FLAGS: Partial<Record<keyof Flags, [usage: string, meaning: string]>> = {
  subject: ["-s, --subject <text>", "shown in the banner and the log"],
  from: ["--from <name>", "the sender's name (default user at a terminal, else pi-inbox)"],
  attach: ["--attach <file>", "give the agent a file's path and size; repeatable"],
  urgent: ["--urgent", "enter a busy session at its next turn"],
  low: ["--low", "start no run; go with the next prompt or batch"],
  key: ["--key <key>", "replace waiting mail that has this key"],
  alone: ["--alone", "get a run of its own"],
  in: ["--in <time>", "deliver it after so long"],
  at: ["--at <date>", "deliver it at 09:00, or 2026-12-24T09:00"],
  expires: ["--expires <time>", "set it aside if it is unread by then"],
  wait: ["--wait", "return only when it has been read"],
  "no-wait": ["--no-wait", "print the id, for pi-inbox wait"],
  as: ["--as <name>", "also take the mail for this name"],
  timeout: ["--timeout <time>", "how long to wait (default 300s)"],
  to: ["--to <sender>", "if several senders used that id"],
  since: ["--since <time>", "only what is newer; a date will do too"],
  unanswered: ["--unanswered", "only questions with no answer"],
  grep: ["--grep <text>", "only threads that have these words"],
  follow: ["-f, --follow", "go on printing what happens"],
  "older-than": ["--older-than <time>", "required; waiting mail is never deleted"],
  backlog: ["--backlog", "all that came with the folder; give no <file>"],
  all: ["--all", "every agent that is installed"],
  remove: ["--remove", "undo the set-up"],
  "dry-run": ["--dry-run", "print each change, and make none"],
  json: ["--json", "print JSON, for errors too"],
};

const TERMS = {
  "<to>": `<to> is user, a session's name, id, folder name, branch
or agent, a project path, or path#session. any is the
first idle session of this repository. '*' is every
running session, and 'path#*' those of one project.
build:api is api on the machine build, by ssh.`,
  "[text]": `With no text or -, standard input is sent. Put -- before
a text that starts with a dash.`,
  "[project]": "[project] is a path, a branch or a session's name.",
  "<id>": "<id> is a message's id or file name.",
  "<time>": "<time> is a number with s, m, h or d, or several: 1h30m.",
};

const EXIT_CODES = `Exit codes: 0 done, 1 failed or doctor found a problem,
2 bad usage, 3 timed out (the message stays queued),
4 unknown or ambiguous target, 5 ended with no answer.`;

export function helpOf(name: string, { load, args, summary, flags = [], meanings, example }: Command): string {
  const options = (load ? [...flags, "json" as const] : []).map((flag) => {
    const [usage = "", meaning = ""] = FLAGS[flag] ?? [];
    return [usage, meanings?.[flag] ?? meaning];
  });
  const usage = `pi-inbox ${name} ${args}`.trim();
  const terms = Object.entries(TERMS).filter(([term]) => `${usage}${options}`.includes(term));
  const parts = [
    `${usage}\n  ${summary}`,
    `Example:\n  ${example}`,
    new Table().format(options),
    terms.map(([, meaning]) => meaning).join("\n"),
  ];
  return parts.filter(Boolean).join("\n\n");
}

/** The short help lists the commands that a person types, and leaves out the exit codes. */
export function help(isShort = false): string {
  const listed = [...COMMANDS].filter(([, { isNeverTyped }]) => !(isShort && isNeverTyped));
  return [
    "pi-inbox: one mailbox for your coding agents",
    new Table().format(listed.map(([name, { args, summary }]) => [`${name} ${args}`, summary])),
    "pi-inbox <command> --help gives its options and an example.",
    ...(isShort ? [] : ["pi-inbox --version gives the version.", EXIT_CODES]),
  ].join("\n\n");
}
