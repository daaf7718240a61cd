// Where a message stands, for a sender who waits for it.
import { basename } from "node:path";
import type { Clock } from "../delivery/clock.ts";
import type { Home } from "../ledger/home.ts";
import { describeState, nameOf, type PeerRecord, readersAt, takesMail } from "../ledger/presence.ts";
import { locate } from "../ledger/state.ts";
import { formatDuration, oneLine } from "../message/text.ts";
import type { Correspondence } from "../post/correspondence.ts";
import type { Courier } from "../post/courier.ts";
import type { Sent } from "../post/outbox.ts";

export interface Watcher {
  home: Home;
  correspondence: Correspondence;
  clock: Clock;
  courier: Courier;
  peers(...projects: string[]): PeerRecord[];
}

export interface Standing {
  isRead: boolean;
  /** Such as `api is working`. */
  text: string;
  canResume?: boolean;
}

const EVERY_MS = 1000;

export function standingOf(
  watcher: Watcher,
  sent: Pick<Sent, "id" | "path" | "target" | "dueAt" | "canResume">,
): Standing {
  const { id, path, target } = sent;
  const { project, to } = target;
  if (target.machine) {
    const {
      isRead = false,
      text = `it waits on ${target.machine}`,
      failure,
    } = watcher.courier.newsOf(id, target.machine);
    return {
      isRead,
      canResume: sent.canResume,
      text: failure ? `${text}, as last heard; ${failure.replace(/\.$/, "")}` : text,
    };
  }
  const running = watcher.peers(project);
  const readers = readersAt(project, to, running);
  const { session } = watcher.correspondence.awaited().find((question) => question.id === id)?.stored ?? {};
  const reader =
    running.find((peer) => peer.id === session || peer.questions?.includes(id)) ??
    readers.find(takesMail) ??
    readers[0];
  const { state } = locate(watcher.home, project, basename(path));
  const isRead = state === "stored" || state === "claimed";
  const standing = (text: string): Standing => ({ isRead, text: oneLine(text) });
  if (state === "gone") return standing("it has been deleted");
  if (target.isUser) return standing(isRead ? "the user has read it" : "it waits for the user");
  if (state === "waiting" && Date.now() < (sent.dueAt ?? 0)) return standing("it is not due yet");
  if (!reader)
    return standing(
      isRead ? "it has been read" : `${to ? `${to} is not` : "nobody is"} running in ${basename(project)}`,
    );
  const name = nameOf(reader);
  if (isRead)
    return standing(
      reader.state === "working" && !reader.detail
        ? `${name} is working`
        : `${name} has read it (${describeState(reader)})`,
    );
  if (state === "held") return standing("it is held for the user");
  if (reader.state === "working") return standing(`${name} is busy with something else`);
  return standing(`${name} has not read it yet (${describeState(reader)})`);
}

/** What is true at a time-out. Its reader must be able to tell whether to send again. */
export function describeStanding({ isRead, text, canResume }: Standing): string {
  if (canResume) return `It has arrived: ${text}. Ask the same within 15 minutes to go on waiting for it.`;
  return isRead
    ? `It has been read: ${text}. Sending it again would double the work.`
    : `It has not been read: ${text}. It still waits, so sending it again would make two.`;
}

/** Tells a line such as `waiting 12 s · api is working` each second, for as long as the wait lasts. */
export async function withProgress<Result>(
  watcher: Watcher,
  sent: Sent,
  tell: ((line: string) => void) | undefined,
  wait: Promise<Result>,
): Promise<Result> {
  if (!tell) return wait;
  const since = watcher.clock.now();
  const update = (): void => {
    cancel = watcher.clock.after(EVERY_MS, update);
    tell(`waiting ${formatDuration(watcher.clock.now() - since)} · ${standingOf(watcher, sent).text}`);
  };
  let cancel = watcher.clock.after(EVERY_MS, update);
  return wait.finally(() => cancel());
}
