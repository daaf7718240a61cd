// `read`: takes and prints the mail of a program that cannot be woken.

import { joinParts, partsOf } from "../message/envelope.ts";
import { oneLine, plural } from "../message/text.ts";
import { Fetcher } from "../session/fetcher.ts";
import type { Run } from "./command.ts";
import { EXIT, millisecondsOf, openOutbox } from "./command.ts";
import { UsageError } from "./flags.ts";

export const read: Run = async ([path], { wait, timeout, as: name, json }, shell) => {
  if (timeout !== undefined && !wait) throw new UsageError("--timeout needs --wait.");
  if (name !== undefined && (name === "" || oneLine(name) !== name))
    throw new UsageError("--as takes a name, on one line.");
  const waitMs = timeout === undefined ? (wait ? Infinity : 0) : millisecondsOf("timeout", timeout, "s");
  const notice = (text: string): void => shell.warn(`pi-inbox: ${text}`);
  const { home, self } = openOutbox(shell, path);
  const fetcher = new Fetcher({
    home,
    project: self.project,
    name,
    hasTool: false,
    takesLongText: json,
    isPassing: !wait,
  });
  const answer = await fetcher.read(waitMs);
  const afterwards = (isWritten: boolean): Promise<void> => {
    fetcher.settle(answer, isWritten);
    if (isWritten && answer.delivery && fetcher.waiting > 0)
      notice(`${plural(fetcher.waiting, "message")} more. Read again.`);
    return fetcher.close();
  };
  if (!answer.delivery)
    return { text: "No mail waits.", json: [], status: wait ? EXIT.timedOut : EXIT.done, isFailure: true, afterwards };
  return { text: joinParts(partsOf(answer.text ?? "")), json: json && fetcher.messagesOf(answer.delivery), afterwards };
};
