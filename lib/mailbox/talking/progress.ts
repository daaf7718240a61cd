// What a sender who waits is told meanwhile.
import { basename } from "node:path";
import type { Clock } from "../../delivery/clock.ts";
import { formatDuration, oneLine } from "../../message/text.ts";
import type { Home } from "../home.ts";
import { locate } from "../reports/state.ts";
import type { Correspondence } from "./correspondence.ts";
import type { Sent } from "./outbox.ts";
import { nameOf, type PeerRecord, readersAt } from "./presence.ts";

export interface Watcher {
  home: Home;
  correspondence: Correspondence;
  clock: Clock;
  peers(): PeerRecord[];
}

const EVERY_MS = 1000;

function otherSide(watcher: Watcher, { id, path, target }: Sent): string {
  const { project, to } = target;
  const readers = readersAt(project, to, watcher.peers());
  const { session } = watcher.correspondence.awaited().find((question) => question.id === id)?.stored ?? {};
  const reader = readers.find((peer) => peer.id === session) ?? readers.find((peer) => !peer.blocked) ?? readers[0];
  if (!reader) return `${to ? `${to} is not` : "nobody is"} running in ${basename(project)}`;
  const name = nameOf(reader);
  if (locate(watcher.home, project, basename(path)).state !== "waiting")
    return `${name} ${reader.busy ? "is working" : "has read it"}`;
  if (reader.blocked) return `${name} has not read it: ${reader.blocked}`;
  return `${name} ${reader.busy ? "is busy with something else" : "has not read it yet"}`;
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
    tell(oneLine(`waiting ${formatDuration(watcher.clock.now() - since)} · ${otherSide(watcher, sent)}`));
  };
  let cancel = watcher.clock.after(EVERY_MS, update);
  return wait.finally(() => cancel());
}
