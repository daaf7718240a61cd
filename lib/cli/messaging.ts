// send, ask and reply.
import { setTimeout as sleep } from "node:timers/promises";
import { budgetOf } from "../delivery/budget.ts";
import { resolveAddress, type Target } from "../mailbox/address.ts";
import { nextHops } from "../mailbox/hops.ts";
import { findArchived, replyAddressOf } from "../mailbox/received.ts";
import {
  awaitAnswer,
  DEFAULT_WAIT_SECONDS,
  type Letter,
  POLL_MS,
  type Sender,
  type Sent,
  send,
} from "../mailbox/send.ts";
import { parsePart } from "../message/envelope.ts";
import { hopsOf, parseMessage } from "../message/headers.ts";
import { scriptName } from "../message/names.ts";
import { inboxOf } from "../sources/inbox/folder.ts";
import { checkSize, MAX_MESSAGE_BYTES, wasRead } from "../sources/inbox/post.ts";
import { DELIVER } from "../sources/inbox/screen.ts";
import { newClaimRecord } from "../store/claims.ts";
import { statOf } from "../store/files.ts";
import { Spool } from "../store/spool.ts";
import { type Context, EXIT, type Flags, millisecondsOf, type Output, projectAt, UsageError } from "./command.ts";

async function letterOf(words: string[], { subject, urgent }: Flags): Promise<Letter> {
  if (words.length > 0) return { message: words.join(" "), subject, urgent };
  if (process.stdin.isTTY) throw new UsageError("Give the text as an argument or on standard input.");
  const chunks: Buffer[] = [];
  let bytes = 0;
  for await (const chunk of process.stdin) {
    bytes += chunk.length;
    checkSize(bytes);
    chunks.push(chunk);
  }
  return { message: Buffer.concat(chunks), subject, urgent };
}

function targetOf({ presence }: Context, address: string | undefined, isReply = false): Target {
  if (address === undefined) throw new UsageError("A target is missing.");
  return resolveAddress(address, process.cwd(), presence.list(), isReply);
}

function script({ settings }: Context): Sender {
  return { name: "pi-inbox", hops: nextHops(), maxHops: settings.maxHops };
}

function timeoutOf({ timeout }: Flags): number {
  return millisecondsOf("timeout", timeout ?? String(DEFAULT_WAIT_SECONDS), "s");
}

function outputOf({ id, path, outlook }: Sent, { project, readers }: Target, state = "queued", more = {}): Output {
  const json = { id, path, project, running: readers.length > 0, state, ...more };
  return { text: state === "read" ? `Read in ${project}.` : outlook, json };
}

function timedOut(sent: Sent, target: Target, what: string): Output {
  return { ...outputOf(sent, target, "timeout"), text: `${what} in time. ${sent.outlook}`, status: EXIT.timedOut };
}

export async function sendMessage(context: Context, [to, ...words]: string[], flags: Flags): Promise<Output> {
  const [timeoutMs, target] = [timeoutOf(flags), targetOf(context, to)];
  const sent = send(script(context), target, await letterOf(words, flags));
  if (!flags.wait) return outputOf(sent, target);
  const deadline = Date.now() + timeoutMs;
  while (!wasRead(target.project, sent.id)) {
    if (Date.now() >= deadline) return timedOut(sent, target, "It was not read");
    await sleep(POLL_MS);
  }
  return outputOf(sent, target, "read");
}

export async function ask(context: Context, [to, ...words]: string[], flags: Flags): Promise<Output> {
  const [timeoutMs, target] = [timeoutOf(flags), targetOf(context, to)];
  const letter = { ...(await letterOf(words, flags)), expectsReply: true };
  const deadline = Date.now() + timeoutMs;
  // cron's working folder is no place to start an inbox, so without one the answer waits in the target's.
  const home = statOf(inboxOf("."))?.isDirectory() ? projectAt() : target.project;
  const sent = send({ ...script(context), address: `${home}#${scriptName(deadline)}` }, target, letter);
  const result = await awaitAnswer(context.inbox(home, { addressing: () => () => DELIVER }), sent.id, {
    deadline,
    take: (offer) => offer(newClaimRecord(), budgetOf(2 * MAX_MESSAGE_BYTES, Infinity)),
  });
  if (result.end !== "answer") return timedOut(sent, target, "No answer came");
  const { headers, body } = parseMessage(parsePart(result.answer.text)?.body ?? "");
  return {
    ...outputOf(sent, target, "answered", { answer: body, from: headers.from }),
    text: body,
    afterwards: () => result.answer.claim.commit(),
  };
}

export async function reply(context: Context, [id, ...words]: string[], flags: Flags): Promise<Output> {
  if (id === undefined) throw new UsageError("A message id is missing.");
  const spool = new Spool(inboxOf(projectAt()));
  const original = findArchived(spool, id);
  if (!original) throw new Error(`There is no message "${id}" in ${spool.archive}. Run this in the project's folder.`);
  const target = targetOf(context, replyAddressOf(original), true);
  const sender = { ...script(context), hops: Math.max(nextHops(), hopsOf(original.headers) + 1) };
  return outputOf(send(sender, target, { ...(await letterOf(words, flags)), inReplyTo: original.id }), target);
}
