// How the person is told of a session that cannot go on without them, and of mail that is held for them.

import { basename } from "node:path";
import type { Reason } from "../delivery/reason.ts";
import type { Home } from "../ledger/home.ts";
import { describeState, nameOf, takesMail } from "../ledger/presence.ts";
import type { Peer } from "../ledger/states.ts";
import { describeReason } from "../ledger/wording.ts";
import { factLine, plural, someOf } from "../message/text.ts";
import { versionOf } from "../store/files.ts";
import type { SpoolFile } from "../store/spool.ts";

/**
 * Runs the `notify` command once for each time that a session gets stuck. A failing provider or a dialog in a run stops
 * the agent's work. Any other obstacle matters only if mail waits behind it, and a pause is the user's own doing.
 */
export function notifyIfStuck({ notifier }: Home, peer: Peer, waiting = (): number => 0): void {
  if (!notifier.isSet || takesMail(peer) || peer.state === "paused") return;
  const count = waiting();
  if (count === 0 && peer.state !== "failing" && !(peer.state === "needs you" && peer.busy)) return;
  const line = factLine(nameOf(peer), describeState(peer), count > 0 && `${plural(count, "message")} waiting`);
  notifier.notify(`${peer.id} ${peer.since}`, line);
}

/** Runs the `notify` command once for files that are held for one reason. The newest file stands for them all. */
export function notifyOfHeld({ notifier }: Home, project: string, files: SpoolFile[], reason: Reason): void {
  const [newest] = files.toSorted((a, b) => b.stats.mtimeMs - a.stats.mtimeMs || a.name.localeCompare(b.name));
  const names = files.map(({ name }) => name);
  if (newest)
    notifier.notify(`${versionOf(newest.name, newest.stats)} ${reason.code}`, describeHeld(project, names, reason));
}

export function describeHeld(project: string, names: string[], reason: Reason): string {
  return `Held in ${basename(project)} · ${someOf(names)} · ${describeReason(reason)}`;
}
