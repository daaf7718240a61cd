// Finishes the claims that their owners left behind.
import { causeOf, someOf } from "../message/text.ts";
import type { Claim, ClaimRecord } from "./source.ts";

/** How long a claim may go without a receipt before the user hears of it. */
export const HOLD_AFTER_MS = 60_000;

export interface Evidence {
  /** `gone` means that nothing more can be stored for the claim: its process died, or its session ended. */
  standing(record: ClaimRecord): "ours" | "alive" | "gone" | "unknown";
  /** Returns a check for the receipt that reads only what is new at each call. The check throws if it cannot tell. */
  receipt(record: ClaimRecord): () => boolean;
}

export interface HeldClaim {
  claim: Claim;
  reason: string;
}

/** Commits or releases each dead owner's claim. Returns this session's own claims, and those that cannot be judged. */
export function recover(claims: Claim[], evidence: Evidence, now: number): { ours: Claim[]; held: HeldClaim[] } {
  const ours: Claim[] = [];
  const held: HeldClaim[] = [];
  for (const claim of claims) {
    const standing = claim.untrustedReason ? "unknown" : evidence.standing(claim.record);
    if (standing === "ours") {
      ours.push(claim);
    } else if (standing === "gone") {
      try {
        if (evidence.receipt(claim.record)()) claim.commit();
        else claim.release();
      } catch (error) {
        held.push({ claim, reason: `its claim could not be finished (${causeOf(error)})` });
      }
    } else if (standing === "unknown" && Math.abs(now - claim.record.at) >= HOLD_AFTER_MS) {
      held.push({
        claim,
        reason: claim.untrustedReason ?? "it was claimed on another host or container, and may have been read",
      });
    }
  }
  return { ours, held };
}

export function describeHold(names: string[], reason: string): string {
  return `Holding ${someOf(names)}: ${reason}. To deliver it anyway: /inbox release <file>`;
}
