// The batches that pi has been given and has not yet stored. One that pi may still hold is never released.

import { carries } from "../message/envelope.ts";
import { causeOf, someOf } from "../message/text.ts";
import type { Outcome } from "./pause.ts";
import { type Evidence, type HeldClaim, HOLD_AFTER_MS } from "./recover.ts";
import type { Claim, ClaimRecord } from "./source.ts";

/** A prompt passes through pi's queues and other extensions. An entry or a tool's result is part of the current run. */
export type Route = "prompt" | "entry" | "result";

interface Flight {
  record: ClaimRecord;
  route: Route;
  claims: Claim[];
  stored: () => boolean;
  /** We saw the current run take it. */
  taken: boolean;
  heldBecause?: string;
  /** Decided. The flight stays until every claim has accepted it. */
  ending?: "commit" | "release";
}

export class Flights {
  readonly #flights = new Map<string, Flight>();
  readonly #evidence: Evidence;
  readonly #report: (problem: string) => void;

  constructor(evidence: Evidence, report: (problem: string) => void) {
    this.#evidence = evidence;
    this.#report = report;
  }

  get size(): number {
    return this.#flights.size;
  }

  has(id: string): boolean {
    return this.#flights.has(id);
  }

  /** The record of the batch for whose receipt other mail is waiting. */
  inFlight(): ClaimRecord | undefined {
    return [...this.#flights.values()].find((flight) => !flight.heldBecause && !flight.ending)?.record;
  }

  held(): HeldClaim[] {
    return [...this.#flights.values()].flatMap(({ claims, heldBecause: reason, ending }) =>
      reason && !ending ? claims.map((claim) => ({ claim, reason })) : [],
    );
  }

  add(claim: Claim, route: Route): void {
    const { record } = claim;
    const flight = this.#flights.get(record.id) ?? {
      record,
      route,
      claims: [],
      stored: this.#evidence.receipt(record),
      taken: route !== "prompt",
    };
    flight.claims.push(claim);
    this.#flights.set(record.id, flight);
  }

  /** A run has begun to store this text. Returns whether it is one of our batches. */
  sawTaken(text: string): boolean {
    const flight = [...this.#flights.values()].find(({ record }) => carries(text, record.id));
    if (flight) flight.taken = true;
    return flight !== undefined;
  }

  /** Commits what has a receipt, holds what is overdue, and retries what failed. */
  check(now: number): void {
    this.#decide((flight) => {
      if (flight.taken || now - flight.record.at < HOLD_AFTER_MS) return;
      flight.heldBecause ??= "pi has not stored it after 60 s; another extension may have kept or rewritten it";
    });
  }

  /** The run has settled with nothing queued, so what it took and did not store is no longer in pi's hands. */
  runSettled(outcome: Outcome): void {
    this.#decide((flight) => {
      if (!flight.taken) return;
      // A prompt that was answered was stored, with its id cut out. To send it again would double it.
      if (flight.route === "prompt" && outcome === "completed") {
        flight.heldBecause = "it was answered, but another extension removed its delivery id";
        flight.taken = false;
      } else {
        flight.ending = "release";
      }
    });
  }

  sessionEnded(): void {
    this.#decide((flight) => {
      flight.ending = "release";
    });
  }

  /** The user's decision, which may double a message. */
  releaseAnyway(id: string): void {
    this.#decide((flight) => {
      if (flight.record.id === id) flight.ending = "release";
    });
  }

  /** A receipt always wins; `withoutReceipt` decides the rest. */
  #decide(withoutReceipt: (flight: Flight) => void): void {
    for (const flight of this.#flights.values()) {
      try {
        if (!flight.ending && flight.stored()) flight.ending = "commit";
        if (!flight.ending) withoutReceipt(flight);
      } catch (error) {
        flight.heldBecause = `its receipt cannot be checked (${causeOf(error)})`;
      }
      const { ending } = flight;
      if (!ending) continue;
      flight.claims = flight.claims.filter((claim) => !this.#end(claim, ending));
      if (flight.claims.length === 0) this.#flights.delete(flight.record.id);
    }
  }

  #end(claim: Claim, ending: "commit" | "release"): boolean {
    try {
      claim[ending]();
      return true;
    } catch (error) {
      const what = ending === "commit" ? "archive the delivered" : "put back";
      this.#report(`Cannot ${what} ${someOf(claim.names)} (${causeOf(error)}). Nothing is lost; it will be retried.`);
      return false;
    }
  }
}
