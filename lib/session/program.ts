// A Node program that receives mail in a loop. Its receipt for a message is that it has replied, or has asked for the next.

import type * as api from "../api.d.ts";
import { peerOf } from "../ledger/presence.ts";
import type { Draft } from "../post/draft.ts";
import type { Fetcher } from "./fetcher.ts";

/** A loop that throws and a loop that breaks look alike from here, so neither commits its message. */
export async function* receive(
  fetcher: Fetcher,
  signal: AbortSignal,
  draftOf: (text: string, options?: api.SendOptions) => Draft,
): AsyncGenerator<api.Received, void> {
  while (!signal.aborted) {
    const batch = await fetcher.read(Infinity, signal);
    for (const { id, from, subject, question, text } of fetcher.messagesOf(batch.delivery ?? "")) {
      const reply: api.Received["reply"] = async (words, options) => {
        const sent = await fetcher.session.outbox.reply(draftOf(words, options), id);
        fetcher.settle(batch, true);
        return { id: sent.id, readers: sent.target.readers.map(peerOf) };
      };
      yield { id, from, subject, text, isQuestion: question, reply };
    }
    fetcher.settle(batch, true);
  }
}
