// The public API. api.d.ts declares it, and index.mjs loads it for plain JavaScript.

import { resolve } from "node:path";
import type * as api from "./api.d.ts";
import { AGENTS } from "./hosts/agents.ts";
import { openHome, reporterOf } from "./ledger/home.ts";
import { peerOf } from "./ledger/presence.ts";
import { AddressError } from "./post/address.ts";
import type { Draft } from "./post/draft.ts";
import type { Outbox, Sent } from "./post/outbox.ts";
import { describeProgress, progressOf } from "./post/progress.ts";
import { scriptOutbox } from "./post/script-sender.ts";
import { Fetcher } from "./session/fetcher.ts";
import { receive } from "./session/program.ts";
import type { ScriptWait } from "./session/script.ts";
import { askAsScript, askDetached, askedAs, collectAnswer, isOwnWords } from "./session/script.ts";
import { folderAt } from "./store/files.ts";

function failure(code: string, message: string): Error {
  return Object.assign(new Error(message), { code });
}

function rethrow(error: unknown): never {
  throw error instanceof AddressError ? failure("BAD_TARGET", error.message) : error;
}

function draftOf(message: unknown, options: api.SendOptions = {}): Draft {
  if (typeof message !== "string") throw new TypeError("The target and the text must be strings.");
  const { subject, urgent, low, key, alone, attach, notBefore, expires } = options;
  return {
    message,
    subject,
    urgent,
    low,
    key,
    alone,
    attach,
    notBefore: notBefore?.getTime(),
    expires: expires?.getTime(),
  };
}

function sentOf(all: Sent[]): api.Sent {
  return { id: all[0]?.id ?? "", readers: all.flatMap(({ target }) => target.readers.map(peerOf)) };
}

async function answerOf(outbox: Outbox, question: { id: string }, result: ScriptWait): Promise<api.Answer> {
  result.settle(true);
  if (result.end !== "answer") {
    const progress = describeProgress(await progressOf(outbox, question));
    if (result.end === "aborted") throw failure("ABORTED", `Stopped waiting. ${progress}`);
    throw failure("TIMEOUT", `No answer came in time. ${progress}`);
  }
  const { from, outcome } = result.headers;
  if (!isOwnWords(result)) throw failure("NO_ANSWER", result.body);
  return { text: result.body, from, ...(outcome && { outcome: "finished" }) };
}

export const openMailbox: typeof api.openMailbox = ({ cwd = ".", name = "script" } = {}) => {
  const folder = folderAt(cwd);
  if (!folder) throw new Error(`There is no folder ${resolve(cwd)}.`);
  const report = reporterOf({ reported: new Set() }, (problem) => process.emitWarning(problem));
  const closer = new AbortController();
  const home = openHome(AGENTS, report);
  const outbox = scriptOutbox(home, { cwd: folder, name, signal: closer.signal });
  /**
   * The session of a running `receive` loop. While there is one, the program sends as that session, so replies can reach
   * it.
   */
  let receiver: Fetcher | undefined;

  function checkOpen(to: unknown): void {
    if (closer.signal.aborted) throw failure("ABORTED", "The mailbox is closed.");
    if (typeof to !== "string") throw new TypeError("The target and the text must be strings.");
  }

  const peersOn = async (machine: string): Promise<api.Peer[]> =>
    (await outbox.visit(machine).catch(rethrow)).peers.map(peerOf);

  return {
    async send(to, text, options) {
      checkOpen(to);
      return sentOf(await (receiver?.session.outbox ?? outbox).send(to, draftOf(text, options)).catch(rethrow));
    },
    async ask(to, text, options = {}) {
      checkOpen(to);
      const { timeoutSeconds, signal } = options;
      const result = await askAsScript(outbox, to, draftOf(text, options), { timeoutSeconds, signal }).catch(rethrow);
      return answerOf(outbox, result.sent, result);
    },
    async askNoWait(to, text, options) {
      checkOpen(to);
      return sentOf([await askDetached(outbox, to, draftOf(text, options)).catch(rethrow)]);
    },
    async wait(id, { timeoutSeconds, signal } = {}) {
      checkOpen(id);
      const question = askedAs(home, id);
      return answerOf(outbox, question, await collectAnswer(outbox, question, { timeoutSeconds, signal }));
    },
    async *receive({ signal = closer.signal } = {}) {
      checkOpen("");
      if (receiver) throw new Error("This mailbox is receiving already. Open another for a second loop.");
      receiver = new Fetcher({
        home,
        project: outbox.self.project,
        name,
        hasTool: false,
        isProgram: true,
        cwd: folder,
      });
      try {
        yield* receive(receiver, AbortSignal.any([signal, closer.signal]), draftOf);
      } finally {
        await receiver.close();
        receiver = undefined;
      }
    },
    peers: ((machine?: string) =>
      machine === undefined ? outbox.peers().map(peerOf) : peersOn(machine)) as api.Mailbox["peers"],
    close: () => closer.abort(),
  };
};
