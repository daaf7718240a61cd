// A session's part in receipts. This file records where the receipt of each claim will appear, and tells the ledger when a
// receipt is found.
import { resolve } from "node:path";
import type { ClaimContext } from "../delivery/open-claims.ts";
import type { Receiver } from "../delivery/queue.ts";
import type { Claim, ClaimRecord } from "../delivery/source.ts";
import type { Claimant } from "../ledger/claim-context.ts";
import { claimContext } from "../ledger/claim-context.ts";
import type { Home } from "../ledger/home.ts";
import type { Identity } from "../ledger/presence.ts";
import type { AgentSpec } from "../ledger/spec.ts";
import { TranscriptFolders } from "../ledger/transcript-folders.ts";
import { newDeliveryId } from "../store/claims.ts";

interface Claiming extends Pick<Claimant, "writer" | "isOpen" | "hasInMemory"> {
  self: Identity;
  spec: AgentSpec;
  transcript?: string;
  /** What others call the session. */
  name(): string;
  /** Called when the messages of a claim have been recorded as stored. */
  stored(claim: Claim): void;
}

export function receiptsOf(
  home: Home,
  claiming: Claiming,
): ClaimContext & Pick<Receiver, "receiptFound" | "newRecord"> {
  const { ledger, clock } = home;
  const { self, spec, writer, transcript } = claiming;
  const transcripts = new TranscriptFolders(home);
  const context = claimContext(home, { ...claiming, id: self.id, transcripts });
  /** The id of the delivery that this session claimed last, until that delivery has a receipt. */
  const own = new Set<string>();

  const newRecord = (): ClaimRecord => {
    const id = newDeliveryId();
    const place = transcript ? spec.receipts?.placeIn(resolve(transcript)) : undefined;
    if (place) transcripts.note(place.path);
    own.clear();
    own.add(id);
    const record = { id, at: clock.date(), owner: writer, sessionId: self.id, sessionName: self.name };
    return { ...record, transcript: place && { format: spec.agent, ...place } };
  };

  const receiptFound = (claim: Claim): void => {
    const { record, project = self.project } = claim;
    const { id: delivery, sessionId: session, sessionName, at: claimedAt } = record;
    // A planted claim can borrow the id of a real delivery, whose receipt says nothing of the planted files.
    if (!own.delete(delivery) && ledger.journal.find(delivery).some((entry) => entry.project === project)) return;
    // A reader that only fetches its mail is not recorded as the owner, so that its questions stay open when its process
    // exits.
    const owner = context.ownerOf(record) !== "self" ? record.owner : spec.fetches ? undefined : self.owner;
    // We record the reader's name, since the folder does not show who took the mail if it is a pool or has several
    // sessions.
    const reader = sessionName ?? (session === self.id ? claiming.name() : undefined);
    const fields = { delivery, session, reader, owner, claimedAt };
    const entries = claim.messages?.().map((message) => ledger.entryOf("stored", project, message, fields));
    ledger.record(entries ?? [], (name) => claim.bytesOf?.(name));
    claiming.stored(claim);
  };

  return { ...context, newRecord, receiptFound };
}
