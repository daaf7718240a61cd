// Decides where a reply or an outcome goes. A message's `reply-to` header comes from an inbox, so anyone may have written
// it. The header alone must not make us write outside the project or start ssh.

import { inboxOf } from "../inbox/folder.ts";
import type { Home } from "../ledger/home.ts";
import { sessionPart } from "../message/address.ts";
import type { Headers } from "../message/headers.ts";
import { statOf } from "../store/door.ts";
import { AddressError, type Target } from "./address.ts";
import { isFromElsewhere, originOf, replyAddressOf } from "./routes.ts";

/** A message that is being answered, and the project to which it was written. */
interface AnsweredMail {
  id: string;
  project: string;
  headers: Headers;
}

/** Turns an address into a target, or throws an `AddressError`. */
type Resolve = (address: string) => Target;

function trayOf({ project, headers }: AnsweredMail): Target | undefined {
  const tray = originOf(headers)?.key;
  return tray ? { project, to: sessionPart(headers["reply-to"]), readers: [], tray } : undefined;
}

/** The target of a reply. An agent or the person has chosen to reply, so the reply goes wherever the message asks. */
export function replyTarget(original: AnsweredMail, resolve: Resolve): Target {
  const address = replyAddressOf(original);
  if (!address)
    throw new Error(`Message ${original.id} has no reply-to header, so there is nowhere to reply. Use send.`);
  return (isFromElsewhere(original.headers) && trayOf(original)) || resolve(address);
}

/**
 * The target of an outcome. An outcome is sent automatically, so it may go only to a sender that the journal knows, or
 * stay in the question's project. If a run has produced the outcome, it may also go to an inbox that exists on this
 * machine. Returns undefined if none of these applies.
 */
export function endingTarget(
  home: Home,
  question: AnsweredMail,
  resolve: Resolve,
  isFromRun: boolean,
): Target | undefined {
  const sent = home.ledger.sentTo(question.project, question.id);
  const isKnown = (["reply-to", "origin"] as const).every((key) => sent && sent.headers[key] === question.headers[key]);
  if (isKnown) return replyTarget(question, resolve);
  const tray = trayOf(question);
  if (tray) return tray;
  try {
    const target = replyTarget(question, resolve);
    const hasInbox = !target.machine && statOf(inboxOf(target.project))?.isDirectory();
    return target.project === question.project || (isFromRun && hasInbox) ? target : undefined;
  } catch (error) {
    if (error instanceof AddressError && !isFromRun) return undefined;
    throw error;
  }
}
