// A mailbox and its host, as the delivery queue needs them.
import { budgetOf } from "../../delivery/budget.ts";
import type { Facts } from "../../delivery/decide.ts";
import type { Receiver } from "../../delivery/queue.ts";
import type { ClaimRecord } from "../../delivery/source.ts";
import { MAX_MESSAGE_BYTES } from "../../sources/inbox/post.ts";
import { newDeliveryId } from "../../store/claims.ts";
import { isSameProcess, lifeOf } from "../../store/owner.ts";
import { fileReceipt } from "../../transcripts/receipt.ts";
import type { Mailbox } from "../mailbox.ts";

export function receiverFor(mailbox: Mailbox): Receiver {
  const { host, settings } = mailbox;
  const { agent } = host;
  // A claim may be settled when the host can no longer be asked.
  const { id, owner, writer = owner, project } = host.identity();

  const ownerOf = (record: ClaimRecord): Facts["owner"] => {
    if (!isSameProcess(record.owner, writer)) return lifeOf(record.owner);
    if (record.sessionId === id) return "self";
    return agent?.isOpen?.(record.sessionId ?? "") === false ? "dead" : "alive";
  };

  return {
    ownerOf,
    receiptCheck: (record) => {
      if (record.transcript || ownerOf(record) !== "self") return fileReceipt(record);
      return () => (host.hasInMemory?.(record) ? "found" : "absent");
    },
    receiptFound: (claim) => {
      const record = ownerOf(claim.record) === "self" ? { ...claim.record, owner } : claim.record;
      mailbox.correspondence.recordStored(claim.project ?? project, record, claim.messages?.() ?? []);
      mailbox.outcomes.stored(claim);
    },
    obstacle: () => agent?.obstacle(),
    // A script gets its answer whole, however long.
    budget: () =>
      agent ? budgetOf(agent.batchBytes(), settings.maxInlineBytes) : budgetOf(2 * MAX_MESSAGE_BYTES, Infinity),
    newRecord: () => ({
      id: newDeliveryId(),
      at: Date.now(),
      owner: writer,
      sessionId: id,
      sessionName: host.identity().name,
      transcript: agent?.transcript(),
    }),
    wake: (claim) => agent?.wake(claim),
    claimed: (batches, route) => {
      const [farthest] = batches.flatMap(({ travel }) => travel ?? []).sort((a, b) => b.hops - a.hops);
      if (farthest) mailbox.guard.received(farthest, route === "prompt");
      for (const { claim } of route === "prompt" ? batches : []) mailbox.outcomes.startsRun(claim.record.id);
    },
    report: (problem) => host.report(problem),
    changed: () => {
      mailbox.housekeeping.claimsHeld(mailbox.queue.held());
      mailbox.announce();
      host.changed?.();
    },
  };
}
