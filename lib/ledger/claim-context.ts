// What one reader can find out about a claim: whose it is, whether it has a receipt, and whether the user has released it.

import type { ClaimContext } from "../delivery/open-claims.ts";
import type { ClaimRecord, Owner } from "../delivery/source.ts";
import { Approvals } from "../inbox/approvals.ts";
import { isSameProcess, lifeOf } from "../store/owner.ts";
import { receiptCheck } from "../transcripts/receipt.ts";
import { Attempts } from "./attempts.ts";
import type { Home } from "./home.ts";
import { TranscriptFolders } from "./transcript-folders.ts";

export interface Claimant {
  /** Whether another conversation of the same process can still store mail. */
  isOpen?(sessionId: string): boolean;
  /** Looks for a receipt in the agent's memory, for a session that has no transcript. */
  hasInMemory(record: ClaimRecord): boolean;
  transcripts: TranscriptFolders;
  id: string;
  /** The process that owns this reader's claims. */
  writer: Owner;
}

/**
 * Returns the means to judge claims. `self` is the session that judges, and is absent for a command that only looks.
 */
export function claimContext(home: Home, self?: Claimant): ClaimContext {
  const { agents } = home;
  const transcripts = self?.transcripts ?? new TranscriptFolders(home);
  const approvals = new Approvals(home.records("released"));
  const ownerOf: ClaimContext["ownerOf"] = ({ owner, sessionId = "" }) => {
    if (!self || !isSameProcess(owner, self.writer)) return lifeOf(owner);
    if (sessionId === self.id) return "self";
    return self.isOpen?.(sessionId) === false ? "dead" : "alive";
  };
  const readerOf = ({ transcript }: ClaimRecord) => agents.find(({ agent }) => agent === transcript?.format)?.receipts;
  return {
    ownerOf,
    attempts: new Attempts(home.records("attempts")),
    receiptCheck: (record) => {
      if (record.transcript && !transcripts.has(record.transcript.path)) {
        // A session in a container has a transcript that is not ours to see, and its claim is its own business.
        if (ownerOf(record) === "unknown") return () => "absent";
        return () => {
          throw new Error("its claim names a transcript in a folder where no session of yours has kept one");
        };
      }
      // Git can bring back a claim that has been committed. With no transcript, only the journal still has its receipt.
      if (!record.transcript && home.ledger.journal.find(record.id).some(({ delivery }) => delivery === record.id))
        return () => "found";
      if (record.transcript || ownerOf(record) !== "self") return receiptCheck(record, readerOf(record));
      return () => (self?.hasInMemory(record) ? "found" : "passed");
    },
    isApproved: (record) => approvals.hasClaim(record),
  };
}
