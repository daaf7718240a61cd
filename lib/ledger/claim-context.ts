// What one reader can find out about a claim: whose it is, whether it has a receipt, and whether the user has released it.
import type { ClaimContext } from "../delivery/open-claims.ts";
import type { ClaimRecord, Owner } from "../delivery/source.ts";
import type { Port } from "../session/events.ts";
import { isSameProcess, lifeOf } from "../store/owner.ts";
import { receiptCheck } from "../transcripts/receipt.ts";
import type { Home } from "./home.ts";

export interface Claimant extends Pick<Port, "isOpen" | "hasInMemory"> {
  id: string;
  /** The process that owns its claims. */
  writer: Owner;
}

/** With no `self`, it is an onlooker's. */
export function claimContext({ agents, approvals, attempts, transcripts }: Home, self?: Claimant): ClaimContext {
  const ownerOf: ClaimContext["ownerOf"] = ({ owner, sessionId = "" }) => {
    if (!self || !isSameProcess(owner, self.writer)) return lifeOf(owner);
    if (sessionId === self.id) return "self";
    return self.isOpen?.(sessionId) === false ? "dead" : "alive";
  };
  const readerOf = ({ transcript }: ClaimRecord) => agents.find(({ agent }) => agent === transcript?.format)?.receipts;
  return {
    ownerOf,
    attempts,
    receiptCheck: (record) => {
      if (record.transcript && !transcripts.has(record.transcript.path)) {
        // A session in a container has a transcript that is not ours to see, and its claim is its own business.
        if (ownerOf(record) === "unknown") return () => "absent";
        return () => {
          throw new Error("its claim names a transcript in a folder where no session of yours has kept one");
        };
      }
      if (record.transcript || ownerOf(record) !== "self") return receiptCheck(record, readerOf(record));
      return () => (self?.hasInMemory?.(record) ? "found" : "passed");
    },
    isApproved: (record) => approvals.hasClaim(record),
  };
}
