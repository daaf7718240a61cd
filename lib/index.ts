// The public API. api.d.ts declares it, and index.mjs loads it for plain JavaScript.
import { resolve } from "node:path";
import type * as api from "./api.d.ts";
import { AGENTS } from "./hosts/agents.ts";
import { openHome } from "./ledger/home.ts";
import { peerOf } from "./ledger/presence.ts";
import { AddressError } from "./post/address.ts";
import type { Draft } from "./post/outbox.ts";
import { describeStanding, standingOf } from "./session/progress.ts";
import { ScriptMailbox } from "./session/script.ts";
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
  const report = (problem: string): void => process.emitWarning(problem);
  const mailbox = new ScriptMailbox({
    home: openHome(AGENTS, report),
    cwd: folder,
    name,
    report,
  });

  async function sending<Result>(
    to: unknown,
    message: unknown,
    options: api.SendOptions,
    send: (draft: Draft) => Promise<Result>,
  ): Promise<Result> {
    if (mailbox.signal.aborted) throw failure("ABORTED", "The mailbox is closed.");
    if (typeof to !== "string" || typeof message !== "string")
      throw new TypeError("The target and the text must be strings.");
    const { subject, urgent, low, key, alone, attach } = options;
    const [notBefore, expires] = [options.notBefore?.getTime(), options.expires?.getTime()];
    return send({ message, subject, urgent, low, key, alone, attach, notBefore, expires }).catch(rethrow);
  }

  const peersOn = async (machine: string): Promise<api.Peer[]> =>
    (await mailbox.outbox.visit(machine).catch(rethrow)).peers.map(peerOf);

  return {
    async send(to, text, options = {}) {
      const all = await sending(to, text, options, (draft) => mailbox.outbox.send(to, draft));
      return { id: all[0]?.id ?? "", readers: all.flatMap(({ target }) => target.readers.map(peerOf)) };
    },
    async ask(to, text, options = {}) {
      const { timeoutSeconds, signal } = options;
      const { sent, end, reply } = await sending(to, text, options, (draft) =>
        mailbox.askAndRead(to, draft, { timeoutSeconds, signal }),
      );
      if (end === "aborted")
        throw failure("ABORTED", `Stopped waiting. ${describeStanding(standingOf(mailbox, sent))}`);
      if (!reply) throw failure("TIMEOUT", `No answer came in time. ${describeStanding(standingOf(mailbox, sent))}`);
      reply.keep();
      if (!reply.isAnswer) throw failure("NO_ANSWER", reply.text);
      return { text: reply.text, from: reply.from, ...(reply.outcome && { outcome: "finished" }) };
    },
    peers: ((machine?: string) =>
      machine === undefined ? mailbox.peers().map(peerOf) : peersOn(machine)) as api.Mailbox["peers"],
    close: () => mailbox.stop(),
  };
};
