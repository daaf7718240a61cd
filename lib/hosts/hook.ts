// Serves an agent that can only run a command at some of its events. Each run opens the session afresh, with what the last
// one left on disk: it ends the claims of earlier runs by the transcript, and prints what waits.

import { basename } from "node:path";
import { openHome, reporterOf } from "../ledger/home.ts";
import { type CarriedState, freshState } from "../session/carried.ts";
import type { Answer } from "../session/events.ts";
import { Window } from "../session/window.ts";
import { statOf } from "../store/door.ts";
import { isSameProcess } from "../store/owner.ts";
import type { Records } from "../store/records.ts";
import { readRecordIfSound } from "../store/records.ts";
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
  const problem = shim.problemOf?.(input);
  const sessionId = opened?.type === "opened" ? opened.id : problem && input.session_id;
  if (sessionId === undefined) return;
  const notices: string[] = [];
  const path = sessionPath("hooks", sessionId);
  const { reported, ...memory } = readRecordIfSound<HookMemory>(path) ?? {};
  const carried = { ...freshState(), ...memory, reported: new Set(reported) };
  const home = openHome(
    AGENTS,
    reporterOf(carried, (text) => notices.push(text)),
  );
  const save = (more: HookMemory): void =>
    remember(home.records("hooks"), basename(path), { ...carried, ...more, reported: [...carried.reported] });
  const show = async (answer: Answer): Promise<void> => {
    const output = (shim.outputOf ?? hookOutput)(input, answer, notices);
    if (output) await print(JSON.stringify(output));
  };
  if (problem) home.report(problem);
  if (opened?.type !== "opened") {
    save({});
    return show({});
  }
  const startedAt = (opened.transcript && statOf(opened.transcript)?.birthtimeMs) || undefined;
  // A process has one conversation at a time.
  const window = new Window({ spec, port: { isOpen: () => false }, home, carried, startedAt, owner: shim.owner });
  for (const peer of home.presence.list())
    if (peer.id !== opened.id && isSameProcess(peer.owner, shim.owner)) home.presence.withdraw(peer);

  let answer: Answer = {};
  try {
    for (const event of events) answer = await window.handle(event);
    const isOpen = window.session.rest();
    save({ isOpen, followed: window.session.inbox.followedSizes() });
    await show(answer);
  } catch (error) {
    if (answer.delivery) await window.handle({ type: "refused", delivery: answer.delivery });
    throw error;
  }
}

function remember(records: Records<HookMemory>, name: string, memory: HookMemory): void {
  const { isOpen, followed = {}, reported = [], folders = [] } = memory;
  if (!isOpen && folders.length <= 1 && Object.keys(followed).length + reported.length === 0)
    return void records.delete(name);
  records.set(name, memory);
}
