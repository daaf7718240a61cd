// When a session cannot go on without the person, and how the person is told.

import type { Home } from "../ledger/home.ts";
import { describeState, nameOf, takesMail } from "../ledger/presence.ts";
import type { Peer } from "../ledger/states.ts";
import { factLine, plural } from "../message/text.ts";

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
