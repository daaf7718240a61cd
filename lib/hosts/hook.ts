// Serves an agent that can only run a command at some of its events. Each run opens the session afresh, with what the last
// one left on disk: it ends the claims of earlier runs by the transcript, and prints what waits.
import { rmSync } from "node:fs";
import { dirname } from "node:path";
import { openHome } from "../ledger/home.ts";
import { type CarriedState, freshState } from "../session/carried.ts";
import type { Answer } from "../session/events.ts";
import { Session } from "../session/session.ts";
import { statOf } from "../store/door.ts";
import { makePrivateDir } from "../store/files.ts";
import { isSameProcess } from "../store/owner.ts";
import { readRecordIfSound, writeRecord } from "../store/record.ts";
import { AGENTS } from "./agents.ts";
import { sessionPath } from "./relay.mjs";
import { type AgentRow, type HookInput, hookOutput, type Shim } from "./shim.ts";

/** A quick check can tell from this that a run has nothing to do. */
export interface HookMemory extends Partial<Omit<CarriedState, "reported">> {
  /** The end of a run is awaited. */
  isOpen?: boolean;
  /** The sizes of delivered files that may yet grow. */
  followed?: Record<string, number>;
  reported?: string[];
}

export async function serveOnce(
  spec: AgentRow,
  shim: Shim,
  input: HookInput,
  print: (text: string) => Promise<void>,
): Promise<void> {
  const events = shim.eventsOf?.(input) ?? [];
  const [opened] = events;
  if (opened?.type !== "opened") return;
  const path = sessionPath("hooks", opened.id);
  const { reported, ...memory } = readRecordIfSound<HookMemory>(path) ?? {};
  const carried = { ...freshState(), ...memory, reported: new Set(reported) };
  const notices: string[] = [];
  const problems: string[] = [];
  const home = openHome(AGENTS, (problem) => problems.push(problem));
  const startedAt = (opened.transcript && statOf(opened.transcript)?.birthtimeMs) || Date.now();
  // A process has one conversation at a time.
  const port = { notice: (text: string) => notices.push(text), isOpen: () => false };
  const session = new Session({ spec, port, home, carried, startedAt, owner: shim.owner });
  for (const problem of problems) session.report(problem);
  for (const peer of home.presence.list())
    if (peer.id !== opened.id && isSameProcess(peer.owner, shim.owner)) home.presence.withdraw(peer);

  // A session's own timers keep no process alive.
  const keepAlive = setInterval(() => {}, 1000);
  let answer: Answer = {};
  try {
    for (const event of events) answer = await session.handle(event);
    const isOpen = session.rest();
    remember(path, {
      ...carried,
      isOpen,
      followed: session.mailbox.inbox.followedSizes(),
      reported: [...carried.reported],
    });
    const output = (shim.outputOf ?? hookOutput)(input, answer, notices);
    if (output) await print(JSON.stringify(output));
  } catch (error) {
    if (answer.delivery) await session.handle({ type: "refused", delivery: answer.delivery });
    throw error;
  } finally {
    clearInterval(keepAlive);
  }
}

function remember(path: string, memory: Required<HookMemory>): void {
  const { isOpen, followed, reported, folders } = memory;
  if (!isOpen && folders.length <= 1 && Object.keys(followed).length + reported.length === 0)
    return void rmSync(path, { force: true });
  makePrivateDir(dirname(path));
  writeRecord(path, memory);
}
