// Puts the state of a message into words, for a sender who waits for its answer.

import { basename } from "node:path";
import type { Clock } from "../delivery/clock.ts";
import type { Mail, State } from "../ledger/fold.ts";
import { describeState, nameOf, readersAt, takesMail } from "../ledger/presence.ts";
import { isPool } from "../ledger/team.ts";
import { describeReason } from "../ledger/wording.ts";
import { shortId } from "../message/names.ts";
import { factLine, formatDuration, oneLine } from "../message/text.ts";
import { lookUp } from "./following.ts";
import type { Outbox } from "./outbox.ts";

export interface Progress {
  state: State;
  isRead: boolean;
  /** What the receiver is doing, such as `api is working`. The text is empty if the state says all that we know. */
  text: string;
}

const EVERY_MS = 1000;

/**
 * Sleeps until the next poll. We poll because polling also works where a file watcher does not. The interval grows as the
 * wait goes on, and adds at most 2% to a long wait.
 */
export function pollAgain(clock: Clock, waitingSince: number): Promise<void> {
  return clock.sleep(Math.min(250, Math.max(25, (clock.now() - waitingSince) / 50)));
}

function describeReader(outbox: Outbox, mail: Mail, isRead: boolean): string {
  const { id, project, headers, reason } = mail;
  if (mail.state === "held") return `it is held for the user, because ${reason ? describeReason(reason) : "of a rule"}`;
  if (project === outbox.home.userDir) return isRead ? "the user has read it" : "it waits for the user";
  if (reason?.code === "later") return "it is not due yet";
  const running = outbox.peers(project);
  const readers = readersAt(project, headers.to, running).filter((peer) => shortId(peer.id) !== headers["not-for"]);
  const reader =
    running.find((peer) => peer.id === mail.stored?.session || peer.questions?.includes(id)) ??
    (mail.stored?.session ? undefined : (readers.find(takesMail) ?? readers[0]));
  if (!isRead && isPool(outbox.home, project))
    return `it waits for an idle session of this repository${readers.length > 0 ? "" : ", and none is running"}`;
  if (!reader)
    return isRead ? "" : `${headers.to ? `${headers.to} is not` : "nobody is"} running in ${basename(project)}`;
  const name = nameOf(reader);
  const isWorking = reader.state === "working";
  if (isRead)
    return isWorking && !reader.detail ? `${name} is working` : `${name} has read it (${describeState(reader)})`;
  return isWorking ? `${name} is busy with something else` : `${name} has not read it yet (${describeState(reader)})`;
}

export async function progressOf(outbox: Outbox, { id }: { id: string }): Promise<Progress> {
  const mail = await lookUp(outbox, id);
  if (!mail) return { state: "waiting", isRead: false, text: "the ledger has no entry of it" };
  const { state, sent } = mail;
  const isRead = !!mail.stored || state === "claimed" || state === "stored";
  if (mail.ended && !isRead)
    return { state, isRead, text: state === "gone" ? "it has been deleted" : `it was ${state}` };
  if (!sent?.machine) return { state, isRead, text: oneLine(describeReader(outbox, mail, isRead)) };
  const { text = `it waits on ${sent.machine}`, failure } = outbox.courier.newsOf(id, sent.machine);
  return { state, isRead, text: failure ? `${text}, as last heard; ${failure.replace(/\.$/, "")}` : text };
}

export function stillWaits(state: State): boolean {
  return state === "waiting" || state === "held";
}

/**
 * Describes the state of a message after a time-out. The sender must be able to tell from the text whether to send again.
 */
export function describeProgress({ state, isRead, text }: Progress, canResume = false): string {
  const detail = text && `: ${text}`;
  if (canResume) return `It has arrived${detail}. Ask the same within 15 minutes to go on waiting for it.`;
  if (isRead) return `It has been read${detail}. Sending it again would double the work.`;
  return `It has not been read${detail}. ${stillWaits(state) ? "It still waits, so sending it again would make two." : "It no longer waits."}`;
}

/** Calls `tell` each second with a line such as `waiting 12 s · api is working`, until `wait` settles. */
export async function withProgress<Result>(
  outbox: Outbox,
  sent: { id: string },
  tell: ((line: string) => void) | undefined,
  wait: Promise<Result>,
): Promise<Result> {
  if (!tell) return wait;
  const { clock } = outbox.home;
  const since = clock.now();
  let isOver = false;
  const update = async (): Promise<void> => {
    const { text } = await progressOf(outbox, sent).catch(() => ({ text: "" }));
    if (isOver) return;
    tell(factLine(`waiting ${formatDuration(clock.now() - since)}`, text));
    cancel = clock.after(EVERY_MS, update);
  };
  let cancel = clock.after(EVERY_MS, update);
  return wait.finally(() => {
    isOver = true;
    cancel();
  });
}
