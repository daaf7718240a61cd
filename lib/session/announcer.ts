// Keeps others informed of a session, through the session's record in the agent dir and its lease for other containers. The
// timer that renews the lease also collects the session's replies from other containers and machines.

import type { Clock } from "../delivery/clock.ts";
import { beatOf, type Leased } from "../ledger/leases.ts";
import type { PeerRecord } from "../ledger/presence.ts";
import { causeOf } from "../message/text.ts";
import type { Outbox } from "../post/outbox.ts";
import { mayBeBusy } from "../store/platform/files.ts";
import { notifyIfStuck } from "./stuck.ts";

/** A change is written to the lease after this delay, so that no delivery has to wait for the write. */
const GATHER_MS = 100;
/**
 * How often we retry writing a record that another program has open. Each wait is twice as long as the one before, so the
 * retries cover about half a minute.
 */
const MAX_RETRIES = 8;

export class Announcer {
  readonly #outbox: Outbox;
  readonly #clock: Clock;
  readonly #presence: () => PeerRecord;
  #announced?: PeerRecord;
  #failures = 0;
  #isInTouch = false;
  #isRenewalDue = false;

  constructor(outbox: Outbox, clock: Clock, presence: () => PeerRecord) {
    this.#outbox = outbox;
    this.#clock = clock;
    this.#presence = presence;
  }

  /**
   * Writes the session's record, and schedules a rewrite of its lease if the lease is missing or says something else.
   * `waiting` counts the messages that wait for the session.
   */
  announce(waiting: () => number): void {
    const { home } = this.#outbox;
    const { presence, report, stateDir } = home;
    try {
      this.#announced = presence.announce(this.#presence());
      this.#failures = 0;
      notifyIfStuck(home, this.#announced, waiting);
    } catch (error) {
      // On Windows, the record cannot be replaced while another program reads it.
      if (mayBeBusy(error) && this.#failures < MAX_RETRIES)
        this.#clock.after(GATHER_MS * 2 ** this.#failures++, () => this.announce(waiting));
      else
        report(
          `Cannot write to ${stateDir} (${causeOf(error)}), so other sessions cannot list this one. Make it writable.`,
        );
    }
    if (!this.#isInTouch || this.#isRenewalDue || (this.#announced && presence.leases.shows(this.#lease()))) return;
    this.#isRenewalDue = true;
    this.#clock.after(GATHER_MS, () => this.#renewLease());
  }

  keepInTouch(): void {
    const { home, self, courier } = this.#outbox;
    const beat = (): void => {
      this.#clock.after(beatOf(home.settings), beat);
      this.#renewLease();
      for (const project of [self.project, ...(self.formerProjects ?? []), home.userDir]) {
        courier.collectFor(project);
        courier.adoptFor(project);
      }
    };
    this.#isInTouch = true;
    this.#clock.after(0, beat);
  }

  /** Ends the session's lease and removes its record. For a reload the record is kept, so that the session stays listed. */
  end(isReload: boolean): void {
    const { home, self } = this.#outbox;
    if (this.#isInTouch) home.presence.leases.end();
    if (!isReload && this.#announced) home.presence.withdraw({ ...this.#announced, ...self });
  }

  /** What the session's lease should say now. */
  #lease(): Omit<Leased, "project"> {
    const {
      project: _,
      formerProjects: _former,
      pool: _pool,
      travel: _travel,
      ifWorked: _worked,
      ...shown
    } = this.#announced ?? this.#presence();
    return { ...shown, questions: this.#outbox.correspondence.openQuestions().map(({ id }) => id) };
  }

  #renewLease(): void {
    const { home, self } = this.#outbox;
    this.#isRenewalDue = false;
    home.presence.leases.renew(self.project, this.#lease(), beatOf(home.settings));
  }
}
