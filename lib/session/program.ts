// The loop in which a Node program receives mail. A message counts as stored once the program has replied to it, or has
// asked for the next message.

import type * as api from "../api.d.ts";
import { peerOf } from "../ledger/presence.ts";
import type { Draft } from "../post/draft.ts";
import type { Fetcher } from "./fetcher.ts";

/**
 * Yields one message after another. A generator cannot tell whether its caller's loop has thrown or has run `break`, so
 * the current message is not committed in either case.
 */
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
