// The public API. api.d.ts declares it, and index.mjs loads it for plain JavaScript.

import { resolve } from "node:path";
import type * as api from "./api.d.ts";
import { AGENTS } from "./hosts/agents.ts";
import { openHome, reporterOf } from "./ledger/home.ts";
import { peerOf } from "./ledger/presence.ts";
import { AddressError } from "./post/address.ts";
import type { Draft } from "./post/draft.ts";
import { describeProgress, progressOf } from "./post/progress.ts";
import { scriptOutbox } from "./post/script-sender.ts";
import { askAsScript, isOwnWords } from "./session/script.ts";
import { folderAt } from "./store/files.ts";

function failure(code: string, message: string): Error {
  return Object.assign(new Error(message), { code });
}

function rethrow(error: unknown): never {
  throw error instanceof AddressError ? failure("BAD_TARGET", error.message) : error;
}

export const openMailbox: typeof api.openMailbox = ({ cwd = ".", name = "script" } = {}) => {
  const folder = folderAt(cwd);
  if (!folder) throw new Error(`There is no folder ${resolve(cwd)}.`);
  const report = reporterOf({ reported: new Set() }, (problem) => process.emitWarning(problem));
  const closer = new AbortController();
  const outbox = scriptOutbox(openHome(AGENTS, report), { cwd: folder, name, signal: closer.signal });

  async function sending<Result>(
    to: unknown,
    message: unknown,
    options: api.SendOptions,
    send: (draft: Draft) => Promise<Result>,
  ): Promise<Result> {
    if (closer.signal.aborted) throw failure("ABORTED", "The mailbox is closed.");
    if (typeof to !== "string" || typeof message !== "string")
      throw new TypeError("The target and the text must be strings.");
    const { subject, urgent, low, key, alone, attach } = options;
    const notBefore = options.notBefore?.getTime();
    const expires = options.expires?.getTime();
    return send({ message, subject, urgent, low, key, alone, attach, notBefore, expires }).catch(rethrow);
  }

  const peersOn = async (machine: string): Promise<api.Peer[]> =>
    (await outbox.visit(machine).catch(rethrow)).peers.map(peerOf);

  return {
    async send(to, text, options = {}) {
      const all = await sending(to, text, options, (draft) => outbox.send(to, draft));
      return { id: all[0]?.id ?? "", readers: all.flatMap(({ target }) => target.readers.map(peerOf)) };
    },
    async ask(to, text, options = {}) {
      const { timeoutSeconds, signal } = options;
      const result = await sending(to, text, options, (draft) =>
        askAsScript(outbox, to, draft, { timeoutSeconds, signal }),
      );
      result.settle(true);
      if (result.end !== "answer") {
        const progress = describeProgress(await progressOf(outbox, result.sent));
        if (result.end === "aborted") throw failure("ABORTED", `Stopped waiting. ${progress}`);
        throw failure("TIMEOUT", `No answer came in time. ${progress}`);
      }
      const { from, outcome } = result.headers;
      if (!isOwnWords(result)) throw failure("NO_ANSWER", result.body);
      return { text: result.body, from, ...(outcome && { outcome: "finished" }) };
    },
    peers: ((machine?: string) =>
      machine === undefined ? outbox.peers().map(peerOf) : peersOn(machine)) as api.Mailbox["peers"],
    close: () => closer.abort(),
  };
};
