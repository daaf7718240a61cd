// Which of Orca's messages some session has claimed or stored. Orca returns a message again until it is acked or
// consumed, and whenever a request is repeated, so this record is what keeps it from arriving twice.
import { rmSync } from "node:fs";
import { join } from "node:path";
import type { Claim, ClaimRecord } from "../delivery/source.ts";
import { closeClaim, listClaims, markClaim, marksOf, openClaim, type StoredClaim } from "../store/claims.ts";
import { namesIn, statOf, writeAtomically } from "../store/door.ts";
import { digest, makePrivateDir } from "../store/files.ts";
import { readRecord, writeRecord } from "../store/records.ts";

interface Claimed {
  /** The mailbox, which is either the id of a Run or `pane:<pane key>`. */
  runId: string;
  messageIds: string[];
}

/**
 * The records of this many of a mailbox's latest deliveries are always kept. Waits that share a mailbox return the same
 * batch, and the recovery of a call that cannot be repeated starts from the last message that we know.
 */
const LATEST_KEPT = 20;

export class OrcaLedger {
  readonly #dir: string;
  readonly #claimsDir: string;
  readonly #onEnd: () => void;
  readonly #stored = new Map<string, Map<string, string[]>>();

  /** `onEnd` is called whenever one of the claims is committed or released. */
  constructor(stateDir: string, onEnd: () => void) {
    this.#dir = join(stateDir, "orca");
    this.#claimsDir = join(this.#dir, "claims");
    this.#onEnd = onEnd;
  }

  claim(delivery: ClaimRecord, claimed: Claimed): Claim {
    const record = { ...delivery, ...claimed };
    makePrivateDir(this.#claimsDir);
    return this.#claimOf({ dir: openClaim(this.#claimsDir, record), record });
  }

  claims(): Claim[] {
    return listClaims<Claimed>(this.#claimsDir).map((stored) => this.#claimOf(stored));
  }

  claimedIds(): Set<string> {
    return new Set(this.claims().flatMap((claim) => claim.names));
  }

  storedIds(...mailboxes: string[]): Set<string> {
    return new Set(mailboxes.flatMap((mailbox) => [...this.#storedIn(mailbox).values()].flat()));
  }

  /** Forgets all but the latest deliveries, and those with a message that may yet come again. */
  forgetOld(mailbox: string, mayReturn: string[]): void {
    const kept = new Set(mayReturn);
    const timeOf = (path: string): number => statOf(path)?.mtimeMs ?? 0;
    const stored = [...this.#storedIn(mailbox)].map(([path, ids]) => ({ path, ids, at: timeOf(path) }));
    for (const { path, ids } of stored.sort((a, b) => b.at - a.at).slice(LATEST_KEPT))
      if (!ids.some((id) => kept.has(id))) rmSync(path, { force: true });
  }

  /** Keeps a text that is too long to go inline, and returns its path. */
  save(text: string): string {
    const dir = join(this.#dir, "bodies");
    const path = join(dir, `${digest(text)}.txt`);
    makePrivateDir(dir);
    if (!statOf(path)) writeAtomically(path, text);
    return path;
  }

  #storedDir(mailbox: string): string {
    return join(this.#dir, "stored", digest(mailbox));
  }

  /** Returns the message ids of each stored delivery, by its record's path. A record never changes, so each is read once. */
  #storedIn(mailbox: string): Map<string, string[]> {
    const dir = this.#storedDir(mailbox);
    const known = this.#stored.get(mailbox);
    const idsAt = (path: string): string[] => known?.get(path) ?? readRecord<Claimed>(path)?.messageIds ?? [];
    const stored = new Map(namesIn(dir).map((name) => [join(dir, name), idsAt(join(dir, name))]));
    this.#stored.set(mailbox, stored);
    return stored;
  }

  #claimOf({ dir, record, untrustedReason }: StoredClaim<Claimed>): Claim {
    const { runId = "", messageIds = [] } = record;
    const release = (): void => {
      closeClaim(dir);
      this.#onEnd();
    };
    const commit = (): void => {
      makePrivateDir(this.#storedDir(runId));
      writeRecord(join(this.#storedDir(runId), `${digest(record.id)}.json`), { runId, messageIds });
      release();
    };
    const mark: Claim["mark"] = (mark) => markClaim(dir, mark);
    return { record, untrustedReason, names: messageIds, marks: marksOf(dir), mark, commit, release };
  }
}
