// Finds the message that a reply is for.

import { dirname, join } from "node:path";
import { recentlyRead } from "../inbox/archive.ts";
import { readMessage } from "../inbox/content.ts";
import { isAt } from "../ledger/presence.ts";
import type { Peer } from "../ledger/states.ts";
import { parseAddress, sessionPart } from "../message/address.ts";
import { fileNameOf, isCalled, replyIdOf } from "../message/id.ts";
import { answersTo, isSameName, isUser } from "../message/names.ts";
import { clip, factLine } from "../message/text.ts";
import { isPlainName, statOf } from "../store/door.ts";
import type { Spool } from "../store/spool.ts";
import type { Target } from "./address.ts";
import { isQuestion, keyOf, type Received } from "./correspondence.ts";
import { isFromElsewhere, replyAddressOf } from "./routes.ts";

/**
 * Whether `address`, which leads to `target` if anywhere, names the sender of a message. A message can say anything of its
 * sender, so an address that leads to somebody is compared by where it leads, and never by a name.
 */
export function isSentBy({ project, headers }: Received, address: string, target?: Target): boolean {
  const replyTo = replyAddressOf({ project, headers });
  if (!replyTo) return false;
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

/** An answer is shown under the id of what it answers. */
function isShownAs(message: Pick<Received, "id" | "name" | "delivery" | "headers">, called: string): boolean {
  const id = message.headers["in-reply-to"];
  return (
    isCalled(message, called) ||
    called === replyIdOf(message, message.delivery) ||
    (!!id && isCalled({ id, name: id }, called))
  );
}

/** For mail that the journal does not know: what has yet to be committed, and what an earlier release delivered. */
function findOnDisk(spool: Spool, id: string): Received | undefined {
  const archived = [...recentlyRead(spool).map(({ name }) => name), ...(isPlainName(id) ? [fileNameOf(id), id] : [])];
  const places = [
    ...spool.claims().flatMap(({ dir, names, record }) => names.map((name) => ({ dir, name, delivery: record.id }))),
    ...archived.map((name) => ({ dir: spool.archive, name, delivery: undefined })),
  ];
  for (const { dir, name, delivery } of places) {
    const stats = statOf(join(dir, name));
    const message = stats?.isFile() && readMessage(join(dir, name), { name, stats });
    if (!stats || !message || !isShownAs({ ...message, delivery }, id)) continue;
    return {
      ...message,
      project: dirname(spool.dir),
      delivery,
      key: keyOf({ delivery, name }),
      at: stats.mtimeMs,
      claimedAt: stats.mtimeMs,
      state: "open",
    };
  }
  return undefined;
}

function listing(messages: Received[]): string {
  const lines = messages.slice(-20).map((message) => {
    const { from, subject } = message.headers;
    return `\n- ${clip(factLine(replyIdOf(message, message.delivery), from && `from ${from}`, subject), 300)}`;
  });
  return lines.length > 0 ? `Unanswered:${lines.join("")}` : "None is unanswered.";
}

export interface Wanted {
  id?: string;
  /** Only a message of this sender will do. */
  from?: { address: string; target?: Target };
}

/**
 * With no `id`, the candidates are the unanswered questions, and the unanswered messages of the latest delivery.
 * An answer, or a question whose sender has been given an outcome, counts only if there is no other.
 */
export function chooseOriginal(all: Received[], spool: Spool, { id, from }: Wanted): Received {
  const latest = all.at(-1)?.delivery;
  const isUnanswered = ({ headers, state }: Received): boolean =>
    headers["reply-to"] !== undefined && state !== "answered";
  const unanswered = all.filter(
    (message) => isUnanswered(message) && (isQuestion(message) || message.delivery === latest),
  );
  const shown = id ? all.filter((message) => isShownAs(message, id)) : [];
  const own = shown.filter((message) => !id || isCalled(message, id));
  const known = own.length > 0 ? own : shown;
  const named = id && known.length === 0 ? [findOnDisk(spool, id) ?? []].flat() : known;
  if (id && named.length === 0)
    throw new Error(
      `No received message has the id "${id}": there is no message of that name in ${spool.archive}. ${listing(unanswered)}`,
    );

  const pool = id ? named : from ? all.filter(isUnanswered) : unanswered;
  const matching = pool.filter((message) => !from || isSentBy(message, from.address, from.target));
  if (from && matching.length === 0) {
    const what = id ? `Message ${id} is not` : "No unanswered message is";
    throw new Error(`${what} from "${from.address}", so nothing was sent. ${listing(unanswered)}`);
  }
  const open = matching.filter(
    (message) => message.state === "open" && isUnanswered(message) && (id || unanswered.includes(message)),
  );
  const awaitingReply = open.filter((message) => isQuestion(message) || !message.headers["in-reply-to"]);
  const justRead = matching.filter((message) => isUnanswered(message) && message.delivery === latest);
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
