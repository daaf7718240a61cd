// What a running session does for other containers and machines: it renews its lease, and collects its replies.

import { beatOf } from "../ledger/leases.ts";
import type { PeerRecord } from "../ledger/presence.ts";
import type { Mailbox } from "./mailbox.ts";

/** So that no delivery waits for the lease. */
const GATHER_MS = 100;

/** Returns a function to call when the session's presence may have changed. */
export function keepInTouch(
  { home, self, clock, courier, correspondence }: Mailbox,
  presence: () => PeerRecord,
): () => void {
  const beatMs = beatOf(home.settings);
  let isDue = false;
  const renew = (): void => {
    const { project: _, formerProjects: _former, travel: _travel, ifWorked: _worked, ...shown } = presence();
    const questions = correspondence.openQuestions().map(({ id }) => id);
    isDue = false;
    home.presence.leases.renew(self.project, { ...shown, questions }, beatMs);
  };
  const beat = (): void => {
    clock.after(beatMs, beat);
    renew();
    for (const project of [self.project, ...(self.formerProjects ?? []), home.userDir]) {
      courier.collectFor(project);
      courier.adoptFor(project);
    }
  };
  clock.after(0, beat);
  return () => {
    if (!isDue) clock.after(GATHER_MS, renew);
    isDue = true;
  };
}
