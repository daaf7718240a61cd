// log, show and cancel.
import { describeItem, describeThreads, jsonOfItem, sinceOf } from "../mailbox/history.ts";
import * as history from "../mailbox/log.ts";
import { MAX_MESSAGE_BYTES } from "../sources/inbox/post.ts";
import { EXIT, openScript, type Run, UsageError } from "./command.ts";

export const log: Run = async ([path], { since, unanswered }) => {
  const mailbox = openScript(path);
  const from = since === undefined ? 0 : sinceOf(since);
  if (from === undefined) throw new UsageError(`--since takes a time such as 15m, 12h or 2026-12-24, not "${since}".`);
  const threads = await history.log(mailbox, {
    project: path && mailbox.host.identity().project,
    since: from,
    unanswered,
  });
  return { text: describeThreads(threads), json: threads.map(jsonOfItem) };
};

export const show: Run = async ([id]) => {
  if (id === undefined) throw new UsageError("A message id is missing.");
  const { item, path, text } = await history.show(openScript(), id, 2 * MAX_MESSAGE_BYTES);
  return {
    text: `${describeThreads([item])}\n\n${text?.trimEnd() ?? "Its file has been deleted."}`,
    json: { ...jsonOfItem(item), path, text },
  };
};

export const cancel: Run = async ([id]) => {
  if (id === undefined) throw new UsageError("A message id is missing.");
  const { item, isCancelled } = await history.cancel(openScript(), id);
  const json = { id: item.id, cancelled: isCancelled, state: item.state };
  if (isCancelled) return { text: `Cancelled ${item.id}. It is kept in .read/.discarded/.`, json };
  return { text: `Too late to cancel: ${describeItem(item)}`, json, status: EXIT.failed, isFailure: true };
};
