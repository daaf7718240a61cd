// How much mail goes into one batch.
import type { Batch, BatchBudget } from "./source.ts";

export const MAX_BATCH_MESSAGES = 100;
export const MAX_BATCH_BYTES = 128 * 1024;
/** English runs at about four bytes a token; logs and Chinese at about three. */
const BYTES_PER_TOKEN = 3;
/** A full context still takes a short message, which is what makes the agent compact it. */
const MIN_BATCH_BYTES = 2048;
/** The bytes that are kept free for what surrounds the messages, such as an envelope and the delivery id. */
const FRAME_BYTES = 512;

export function budgetOf(bytes: number, maxInlineBytes: number, messages = MAX_BATCH_MESSAGES): BatchBudget {
  return {
    messages,
    bytes: bytes - FRAME_BYTES,
    inlineBytes: Math.min(maxInlineBytes, bytes - 2 * FRAME_BYTES),
    empty: true,
  };
}

/**
 * The size limit of a batch, which is at most a quarter of the model's free context. One oversized message can break
 * compaction and every later prompt.
 */
export function bytesInContext(freeTokens: number): number {
  return Math.max(MIN_BATCH_BYTES, Math.min(MAX_BATCH_BYTES, Math.floor(freeTokens / 4) * BYTES_PER_TOKEN));
}

export function budgetAfter(budget: BatchBudget, batch: Batch): BatchBudget {
  return {
    ...budget,
    messages: budget.messages - batch.claim.names.length,
    bytes: budget.bytes - Buffer.byteLength(batch.text),
    empty: false,
  };
}

/** Renders items in order until the budget is full. An item that renders to nothing is passed over. */
export function pack<Item, Packed extends { text: string }>(
  items: Item[],
  budget: BatchBudget,
  render: (item: Item) => Packed | undefined,
): Packed[] {
  const packed: Packed[] = [];
  let bytes = 0;
  for (const item of items) {
    if (packed.length >= budget.messages) break;
    const next = render(item);
    if (!next) continue;
    bytes += Buffer.byteLength(next.text) + "\n\n".length;
    if (bytes > budget.bytes && (packed.length > 0 || !budget.empty)) break;
    packed.push(next);
  }
  return packed;
}
