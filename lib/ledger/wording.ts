// Puts reason codes into words, with advice that suits the agent or shell in which the words are read.

import { MAX_ATTEMPTS } from "../delivery/decide.ts";
import type { Reason } from "../delivery/reason.ts";
import { isBacklog } from "../delivery/reason.ts";
import { OPEN_QUIET_MS } from "../inbox/screen.ts";
import { NOTES } from "../message/envelope.ts";
import { oneLine, shellWord, someOf } from "../message/text.ts";
import { messageWord } from "./entry.ts";
import type { AgentSpec } from "./spec.ts";

/** The agent in which the words are read. With no agent, the reader is somebody at a shell. */
type Audience = Pick<AgentSpec, "title" | "hasSlashCommand" | "hasInputHandlers"> | undefined;

const WORDS: Record<Reason["code"], string | ((detail: string, audience: Audience) => string)> = {
  paused: "paused until /inbox resume",
  escaped: (_, audience) => `paused until your next prompt${audience?.hasSlashCommand ? " or /inbox resume" : ""}`,
  "backing off": "paused for a while after a failed run",
  busy: "the agent is busy",
  dialog: "a dialog is open",
  "prompt first": "your prompt goes first",
  waking: "the agent is being woken",
  "in flight": "an earlier batch is on its way",
  ended: "the session has ended",
  "no model": "no model is usable; try /login or /model",
  "untrusted project": (_, audience) =>
    `${audience?.title ?? "the agent"} does not trust this project; change that with /trust or --approve`,
  "folder gone": "its folder has been renamed or removed; put that back, or quit it",
  "cannot wake": "it cannot be woken; type a prompt in it, or restart it",
  "never woken": "takes mail only with a prompt, or as a run ends",
  fetches: "takes mail only when it asks for it",
  "helper died": "its mailbox process has died; type a prompt in it, or restart it",
  "no receipts": (cause) =>
    `its receipts cannot be checked${cause && ` (${cause})`}; update pi-inbox-monitor, or restart it`,
  suspended: (pid) => `suspended; resume it with fg or kill -CONT ${pid}`,

  empty: "it is empty",
  settling: "it changed a moment ago",
  "git at work": (lock) => `git is at work (${lock})`,
  "half released": "it is being put back from a claim",
  open: (writer) =>
    `it is still open for writing, by ${writer}; it goes when that ends, or after ${OPEN_QUIET_MS / 1000} s of quiet`,
  unclaimable: (cause) => `it cannot be claimed (${cause})`,
  later: (time) => `it is not to go before ${new Date(Number(time)).toLocaleString("sv")}`,
  expired: "it has expired",
  low: "its priority is low, so it goes with the next prompt or batch",
  ready: (_, audience) => (audience ? "it is about to be delivered" : "nobody has taken it yet"),
  taken: "another process took it",
  "own mail": "this session sent it",
  "for script": "a script is waiting for it",
  unwanted: "it answers a script that no longer waits",
  late: "it answers a script that no longer waits, and is kept in the log",
  returned: "it has come back after its message ended",
  "inbox deleted": "its inbox was deleted, as by git clean or git stash, before it was read",
  "was gone": "it was reported gone while its project was away, so its sender may have sent it again",
  "in tray": "its addressee has yet to collect it",
  collected: "collected by its addressee",
  refused: (why) => `its addressee refused it, because ${why}`,
  far: (news) => news,
  "other window": "another window of this session is waiting for it",
  "for other": (name) => `it is for ${name}`,
  replaced: (name) => `${name} has replaced it`,
  copy: (name) => `it is a copy of ${name}`,
  "reader died": "its reader died; the next session there finishes the claim",

  "not a file": (kind) => `it is ${kind}, not a regular file`,
  foreign: (uid) => `it belongs to another user (uid ${uid})`,
  "came with folder": "it seems to have come with this folder, as from an archive or a copy",
  backlog: "it was there at start-up, and holdBacklog is on",
  "git failed": (cause) => `git could not say whether it is tracked (${cause})`,
  tracked: "git tracks it, so it may have come with the repository",
  "held before": "it has been held for where it came from, and nobody has released it since",
  unapproved: (name) => `it was added to ${name} after you had released that`,
  closed: (cause) => `it cannot be read (${cause})`,
  "unsafe folder": (problem) => problem,
  headers: (problem) => problem,
  "addressee absent": (name) => `it is for ${name}, which is not running here`,
  loop: (maxHops) => `agents have passed it on more than ${maxHops} times (maxHops), so it may be a loop`,

  untrusted: (problem) => problem,
  unreadable: (cause) => `its receipt cannot be checked (${cause})`,
  elsewhere: "it was claimed on another host or container, and may have been read",
  unmarked: (_, audience) =>
    `it was answered, but ${audience?.hasInputHandlers ? "another extension removed" : "the transcript lacks"} its delivery id`,
  overdue: (_, audience) =>
    `the agent has not stored it after 60 s${audience?.hasInputHandlers ? "; another extension may have kept or rewritten it" : ""}`,
  repeated: `it has started ${MAX_ATTEMPTS} runs, and none of them stored it`,
};

export function describeReason({ code, detail = "" }: Reason, audience?: Audience): string {
  const words = WORDS[code];
  return typeof words === "string" ? words : words(oneLine(String(detail)), audience);
}

/** The notice that messages are held, with the command that releases them. `cure` is what else the user could do. */
export function describeHold(names: string[], reason: Reason, audience?: Audience, cure = ""): string {
  const [only, another] = names.map((name) => oneLine(messageWord(name)));
  const several = isBacklog(reason) ? "--backlog" : "<file>";
  const file = only === undefined || another ? several : only;
  const release = audience?.hasSlashCommand
    ? `/inbox release ${file}`
    : `pi-inbox release ${another ? file : shellWord(file)}`;
  const what = `Holding ${someOf(names.map(messageWord)) || "an empty claim"}: ${describeReason(reason, audience)}.`;
  return [what, cure, `To deliver ${file === "--backlog" ? "all of it" : "it"} anyway: ${release}`]
    .filter(Boolean)
    .join(" ");
}

/** The line below a question that tells the agent how to answer it. */
export function howToAnswer(id: string, reader?: Pick<AgentSpec, "hasTool" | "fetches">): string {
  if (reader?.hasTool !== false) return NOTES.howToAnswer.of(id, !reader?.fetches);
  const otherwise = reader.fetches ? "" : " Otherwise your closing words go to it.";
  return `(The sender is waiting. This command answers: pi-inbox reply -- ${shellWord(id)} "<answer>"${otherwise})`;
}
