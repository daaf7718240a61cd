// Finds the message that a reply is for.

import { dirname, join } from "node:path";
import type { Claim } from "../delivery/source.ts";
import { recentlyRead } from "../inbox/archive.ts";
import { readMessage } from "../inbox/content.ts";
import type { Mail, StoredMail } from "../ledger/fold.ts";
import { isAt } from "../ledger/presence.ts";
import type { Peer } from "../ledger/states.ts";
import { parseAddress, sessionPart } from "../message/address.ts";
import { fileNameOf, isCalled, replyIdOf } from "../message/id.ts";
import { isQuestion, type Named } from "../message/message.ts";
import { answersTo, isSameName, isUser } from "../message/names.ts";
import { clip, factLine, oneLine } from "../message/text.ts";
import { isPlainName, statOf } from "../store/door.ts";
import type { Spool } from "../store/spool.ts";
import type { Target } from "./address.ts";
import { isFromElsewhere, replyAddressOf } from "./routes.ts";

/**
 * Whether `address` names the sender of a message. `target` is what the address resolves to, if it resolves. A message
 * can claim any name for its sender, so we compare an address that resolves by where it leads, and not by a name alone.
 */
function isSentBy({ project, headers }: Mail, address: string, target?: Target): boolean {
  const replyTo = replyAddressOf({ project, headers });
  if (!replyTo || target?.isPool) return false;
  const { path, session = "" } = parseAddress(replyTo);
  const isLocal = !isFromElsewhere(headers);
  if (target?.isUser) return isLocal && (replyTo === target.project || isUser(replyTo));
  if (address === replyTo && (isLocal || !target)) return true;
  if (!target) return address === sessionPart(replyTo) || isSameName(address, headers.from ?? "");
  if (target.machine)
    return isSameName(address, headers.from ?? "") && (!isLocal || replyTo.startsWith(`${target.machine}:`));
  // A session in a container knows its project by another path, and only such a session has `questions`.
  const isThere = (peer: Peer): boolean => (isLocal ? !path || isAt(peer, path) : "questions" in peer);
  if (target.readers.some((peer) => answersTo(peer, session) && isThere(peer))) return true;
  const isAway = target.readers.length === 0 && path === target.project;
  const isNamed = !target.to || target.to === session || isSameName(target.to, headers.from ?? "");
  return isLocal && (replyTo === target.project || (isAway && isNamed));
}

/**
 * The open question to which a message for this address belongs. If one sender has several open questions, we choose the
 * one that was delivered last. If several came in that delivery, we do not guess, and the message is ordinary mail.
 */
export function questionBehind(open: StoredMail[], address: string, target?: Target): StoredMail | undefined {
  const asked = open.filter((question) => isSentBy(question, address, target));
  const latest = asked.filter(({ stored }) => stored.delivery === asked.at(-1)?.stored.delivery);
  if (latest.length > 1 && !target)
    throw new Error(`Nothing was sent: "${address}" has asked several questions. Use reply. ${listing(latest)}`);
  return latest.length > 1 ? undefined : latest[0];
}

function replyIdFor(mail: StoredMail): string {
  return replyIdOf(mail, mail.stored.delivery);
}

/**
 * Whether the agent may know this message as `called`. An answer is shown to the agent under the id of the message that
 * it answers.
 */
function isShownAs(mail: StoredMail, called: string): boolean {
  const id = mail.headers["in-reply-to"];
  return isCalled(mail, called) || called === replyIdFor(mail) || (!!id && isCalled({ id, name: id }, called));
}

/** Describes a message that a reader has received, and that the journal does not show as stored. */
function asReceived({ id, name, headers }: Named, project: string, at: number, delivery?: string): StoredMail {
  const facts = { id, name, headers, project, at };
  return { ...facts, state: "stored", replies: [], stored: { ...facts, version: 1, event: "stored", delivery } };
}

/** The places that have mail which the journal does not know. */
export interface Places {
  /** Claims that are in memory, and have yet to be committed. */
  claims: Claim[];
  /** These have the claims of other processes, and the mail that another side has stored. */
  spools: Spool[];
}

function findUnrecorded({ claims, spools }: Places, id: string): StoredMail[] {
  const claimed = claims
    .flatMap(({ messages, project = "", record }) =>
      (messages?.() ?? []).map((message) => asReceived(message, project, record.at, record.id)),
    )
    .find((mail) => isShownAs(mail, id));
  return claimed ? [claimed] : spools.flatMap((spool) => findOnDisk(spool, id));
}

function findOnDisk(spool: Spool, id: string): StoredMail[] {
  const archived = [...recentlyRead(spool).map(({ name }) => name), ...(isPlainName(id) ? [fileNameOf(id), id] : [])];
  const places = [
    ...spool.claims().flatMap(({ dir, names, record }) => names.map((name) => ({ dir, name, delivery: record.id }))),
    ...archived.map((name) => ({ dir: spool.archive, name, delivery: undefined })),
  ];
  for (const { dir, name, delivery } of places) {
    const stats = statOf(join(dir, name));
    const message = stats?.isFile() && readMessage(join(dir, name), { name, stats });
    if (!stats || !message) continue;
    const mail = asReceived(message, dirname(spool.dir), stats.mtimeMs, delivery);
    if (isShownAs(mail, id)) return [mail];
  }
  return [];
}

function senderOf({ headers, name }: Mail): string {
  return oneLine(headers.outcome ? "an outcome" : (headers.from ?? name));
}

function listing(mails: StoredMail[]): string {
  const lines = mails.slice(-20).map((mail) => {
    const { from, subject } = mail.headers;
    return `\n- ${clip(factLine(replyIdFor(mail), from && `from ${from}`, subject), 300)}`;
  });
  return lines.length > 0 ? `Unanswered:${lines.join("")}` : "None is unanswered.";
}

export interface ReplyChoice {
  id?: string;
  /** The sender whose message is to be answered. Messages of other senders are not considered. */
  from?: { address: string; target?: Target };
}

/**
 * Chooses the message that a reply answers, or throws if the choice is not clear. With no `id`, the candidates are the
 * open questions, and the unanswered messages of the latest delivery. A message that is itself an answer counts only if
 * there is no other candidate. A question that has ended is answered only if its id or its sender is given. `received`
 * is the mail of the session that replies, and a script has none.
 */
export function chooseOriginal(
  received: StoredMail[] | undefined,
  search: (id: string) => StoredMail[],
  places: Places,
  { id, from }: ReplyChoice,
): StoredMail {
  const all = received ?? [];
  const latest = all.at(-1)?.stored.delivery;
  const isUnanswered = ({ headers, state }: Mail): boolean => headers["reply-to"] !== undefined && state !== "answered";
  const unanswered = all.filter(
    (message) => isUnanswered(message) && (isQuestion(message) || message.stored.delivery === latest),
  );
  const isWanted = (message: StoredMail): boolean => !!id && isShownAs(message, id);
  const shown = all.some(isWanted) || !id ? all.filter(isWanted) : search(id).filter(isWanted);
  const own = shown.filter((message) => !id || isCalled(message, id));
  const known = own.length > 0 ? own : shown;
  const named = id && known.length === 0 ? findUnrecorded(places, id) : known;
  if (id && named.length === 0) {
    const open = received ? listing(unanswered) : "pi-inbox log --unanswered lists the open questions, with their ids.";
    throw new Error(
      `No received message has the id "${id}": there is no message of that name in ${places.spools[0]?.archive}. ${open}`,
    );
  }

  const hasEnded = (message: StoredMail): boolean => isQuestion(message) && message.state !== "stored";
  const pool = id ? named : from ? all.filter(isUnanswered) : unanswered.filter((message) => !hasEnded(message));
  const newest = all.at(-1);
  if (!id && !from && pool.length === 0 && newest && newest.headers["reply-to"] === undefined)
    throw new Error(`Nothing was sent: ${senderOf(newest)} takes no replies. To answer earlier mail, give its id.`);
  const matching = pool.filter((message) => !from || isSentBy(message, from.address, from.target));
  if (from && matching.length === 0) {
    const what = id ? `Message ${id} is not` : "No unanswered message is";
    throw new Error(`${what} from "${from.address}", so nothing was sent. ${listing(unanswered)}`);
  }
  const open = matching.filter(
    (message) => message.state === "stored" && isUnanswered(message) && (id || unanswered.includes(message)),
  );
  const awaitingReply = open.filter((message) => isQuestion(message) || !message.headers["in-reply-to"]);
  const justRead = matching.filter((message) => isUnanswered(message) && message.stored.delivery === latest);
  const everUnanswered = matching.filter(isUnanswered);
  const answeredAlready = matching.slice(-1);
  const candidates = [awaitingReply, open, justRead, everUnanswered].find((some) => some.length > 0) ?? answeredAlready;
  const distinct = new Set(candidates.map((message) => `${message.id}\n${message.headers["reply-to"]}`));
  if (candidates[0] && distinct.size === 1) return candidates[0];
  const problem = id
    ? `Several senders used the id "${id}"; give "to" as well, or an id from this list.`
    : "Give the id of the message to answer.";
  throw new Error(`${problem} ${listing(id ? candidates : unanswered)}`);
}
