// The shim for a Codex thread. Our process runs as an async SessionStart hook, which Codex kills when the thread ends. We
// read the thread's turns from its transcript, which Codex calls a rollout, and we wake the thread with `codex queue`.

import { join } from "node:path";
import { promisify } from "node:util";
import type { Owner } from "../../delivery/source.ts";
import { parseObject } from "../../message/text.ts";
import type { SessionEvent } from "../../session/events.ts";
import { readBytes, unlessGone } from "../../store/door.ts";
import { followLines, sizeOf } from "../../store/files.ts";
import { processOf, thisProcess } from "../../store/owner.ts";
import { programOf } from "../../store/platform/processes.ts";
import { findProgram } from "../../store/platform/programs.ts";
import { childProcess, invocation } from "../../store/platform/system.mjs";
import { noteBackground, type TurnEvent, turnEventOf } from "../../transcripts/codex.ts";
import { WAKE_PROMPT } from "../relay.mjs";
import { type HookInput, hookOutput, type Shim } from "../shim.ts";
import { codexHome } from "./home.ts";
import { givenName } from "./names.ts";
import { type HistoryBase, rolloutCalled, textTakenOut } from "./rewinds.ts";

/** The time limit for `codex queue`, which can hang. */
const QUEUE_MS = 20_000;
/** How much of the rollout's end we read at the start. A turn writes far less than this before our process is up. */
const RECENT_BYTES = 1024 * 1024;
/** How much we read of the rollout's start. The first line, which says what kind of thread this is, has about 20 kB. */
const META_BYTES = 1024 * 1024;

/** Codex has no event for an answered dialog, so we send this event when a tool ends, and when a turn starts or ends. */
const DIALOG_CLOSED: SessionEvent = { type: "dialog", isOpen: false };

function eventOfTurn({ type, error, last_agent_message: lastText }: TurnEvent): SessionEvent {
  if (type === "task_started") return { type: "run started" };
  const ending = type === "turn_aborted" ? "aborted" : error ? "error" : "completed";
  return { type: "run ended", ending, lastText: lastText ?? undefined, cause: error?.message };
}

function firstTurnAt(rolloutStart: string): number {
  const lines = rolloutStart.split("\n");
  const start = lines.find((line) => turnEventOf(line)?.type === "task_started") ?? lines[0] ?? "";
  return Date.parse(parseObject<{ timestamp: string }>(start).timestamp ?? "");
}

function newsOf(id: string, rollout: string, base?: HistoryBase): () => SessionEvent[] {
  const readRollout = followLines(rollout, Math.max(0, sizeOf(rollout) - RECENT_BYTES));
  const readNames = followLines(join(codexHome(), "session_index.jsonl"));
  const tasks: Record<string, string> = {};
  const allNames: string[] = [];
  let isNew = true;
  return () => {
    const names = readNames().filter((line) => line.includes(id));
    const lines = readRollout();
    // A turn has started our process, so the first read skips everything before the start of that turn.
    const start = isNew
      ? Math.max(
          0,
          lines.findLastIndex((line) => turnEventOf(line)?.type === "task_started"),
        )
      : 0;
    const events = lines.slice(start).flatMap((line): SessionEvent[] => {
      const turn = turnEventOf(line);
      if (turn) return [DIALOG_CLOSED, eventOfTurn(turn)];
      return noteBackground(tasks, line) ? [{ type: "background", tasks: { ...tasks } }] : [];
    });
    // If the rollout has had other turns, the thread has only been resumed, and its rewind was reported earlier.
    const isRewound = isNew && base && lines.filter((line) => turnEventOf(line)?.type === "task_started").length <= 1;
    if (isRewound) events.push({ type: "rewound", text: textTakenOut(codexHome(), id, base) });
    if (isNew) events.unshift({ type: "run started" });
    isNew = false;
    if (names.length === 0) return events;
    allNames.push(...names);
    const first = (base && rolloutCalled(codexHome(), id)) || rollout;
    const rolloutStart = unlessGone(() => readBytes(first, META_BYTES).toString()) ?? "";
    return [{ type: "renamed", name: givenName(allNames, firstTurnAt(rolloutStart), rolloutStart) }, ...events];
  };
}

function eventsOf(input: HookInput, version?: string): SessionEvent[] {
  const { hook_event_name: event, session_id: id = "", cwd: project = ".", agent_id: subagent } = input;
  const started: SessionEvent = { type: "tool started", name: input.tool_name ?? "", input: input.tool_input };
  if (event === "SessionStart")
    return [{ type: "opened", id, project, transcript: input.transcript_path ?? undefined, version }];
  if (event === "PermissionRequest") return [{ type: "dialog", isOpen: true }];
  if (event === "PostToolUse")
    return subagent ? [DIALOG_CLOSED, started] : [DIALOG_CLOSED, started, { type: "tool ended" }];
  if (event !== "UserPromptSubmit" || subagent) return [];
  return input.prompt === WAKE_PROMPT ? [{ type: "woken" }] : [{ type: "typed" }, { type: "prompt" }];
}

async function ring(id: string, server: Owner): Promise<void> {
  const program = programOf(server.pid) ?? findProgram("codex");
  if (!program) throw new Error("codex is not on the PATH");
  const args = ["queue", "--thread", id, "--message", WAKE_PROMPT];
  // Codex refuses to run in a folder that has been deleted, as our own has if its worktree was removed and added again.
  const options = { cwd: codexHome(), timeout: QUEUE_MS, killSignal: "SIGKILL" as const };
  await promisify(childProcess().execFile)(...invocation(program, args, options));
}

export function threadShim({
  session_id: id,
  transcript_path: rollout,
  agent_id: subagent,
}: HookInput): Shim | undefined {
  if (!id) throw new Error("standard input must be Codex's JSON, with session_id and cwd");
  if (!rollout || subagent) return undefined;
  const [first = ""] = readBytes(rollout, META_BYTES).toString().split("\n", 1);
  const meta = parseObject<{ payload: Record<string, string> & { history_base?: HistoryBase } }>(first).payload ?? {};
  const { source, originator, thread_source: kind = "user", cli_version: version } = meta;
  // We serve neither a headless run nor a side chat. A side chat has hooks of its own, but Codex throws the chat away.
  if (source === "exec" || originator === "codex_exec" || kind !== "user") return undefined;
  const server = processOf(process.ppid);
  return {
    owner: thisProcess(),
    writer: server,
    eventsOf: (input) => eventsOf(input, version),
    // We give no output in two cases. For a ring that finds no mail, `relay.mjs` then cancels the turn. For a request for
    // permission, Codex then leaves the decision to the user.
    outputOf: (input, answer, notices) =>
      input.hook_event_name === "PermissionRequest" || (input.prompt === WAKE_PROMPT && !answer.delivery)
        ? undefined
        : hookOutput(input, answer, notices),
    news: newsOf(id, rollout, meta.history_base ?? undefined),
    watched: rollout,
    ring: () => ring(id, server),
  };
}
