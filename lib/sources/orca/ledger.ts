// Which of Orca's messages some session has claimed or stored. Orca replays a message until it is acked, under a new
// Delivery after a rebind, so this record is what keeps it from arriving twice.
import { rmSync } from "node:fs";
import { join } from "node:path";
import type { Claim, ClaimRecord } from "../../delivery/source.ts";
import { closeClaim, listClaims, openClaim, type StoredClaim } from "../../store/claims.ts";
import { digest, namesIn, statOf } from "../../store/files.ts";
import { readRecord, writeRecord } from "../../store/record.ts";
import { makePrivateDir, writeAtomically } from "../../store/write.ts";

interface Claimed {
  /** The mailbox: a Run, or a pane. */
  runId: string;
  messageIds: string[];
}

export class Ledger {
  readonly #dir: string;
  readonly #claimsDir: string;
  readonly #onEnd: () => void;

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

  storedIds(mailbox: string): Set<string> {
    return new Set(this.#storedIn(mailbox).flatMap(({ messageIds }) => messageIds));
  }

  /** Forgets the deliveries, stored before the given time, of which Orca will show no message again. */
  forgetAllBut(mailbox: string, unread: string[], before = Infinity): void {
    for (const { path, messageIds } of this.#storedIn(mailbox)) {
      const isOld = (statOf(path)?.mtimeMs ?? 0) < before;
      if (isOld && !messageIds.some((id) => unread.includes(id))) rmSync(path, { force: true });
    }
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

  #storedIn(mailbox: string): { path: string; messageIds: string[] }[] {
    const dir = this.#storedDir(mailbox);
    return namesIn(dir).map((name) => ({
      path: join(dir, name),
      messageIds: [],
      ...readRecord<Claimed>(join(dir, name)),
    }));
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
    return { record, untrustedReason, names: messageIds, commit, release };
  }
}
