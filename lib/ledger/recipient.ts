// Judges by a message's headers whether the message is for one reader, is for another, or must be held.

import type { Reason } from "../delivery/reason.ts";
import type { Addressing } from "../inbox/screen.ts";
import { DELIVER } from "../inbox/screen.ts";
import { sessionPart } from "../message/address.ts";
import { answersTo, shortId } from "../message/names.ts";
import type { Home } from "./home.ts";
import { isAt } from "./presence.ts";
import { takerOf } from "./scripts.ts";
import type { Peer } from "./states.ts";

type Reader = Pick<Peer, "id" | "name" | "project"> & { formerProjects?: string[] };

/** Whether a `to` header names this session. */
export function isFor(reader: Reader, to: string): boolean {
  return answersTo(reader, to) || answersTo(reader, sessionPart(to));
}

/**
 * Returns a function that judges messages for the reader `self`. `isAskedElsewhere` says whether a question was asked
 * by another process that has the same session open.
 */
export function addressingFor(
  home: Home,
  self: Reader,
  isAskedElsewhere?: (questionId: string) => boolean,
  running?: Reader[],
): Addressing {
  const { maxHops } = home.settings;
  let neighbours: Reader[] | undefined;
  return ({ headers, problem, probablyTo, isMisaddressed, hops }, approval) => {
    // A message that one reader holds must be held by every reader. So the holds are checked before the addressee is.
    const holds: (Reason | false)[] = [
      !!isMisaddressed && { code: "headers", detail: problem },
      !!headers.unapproved && { code: "unapproved", detail: headers.continues },
      hops > maxHops && { code: "loop", detail: maxHops },
    ];
    const reason = holds.find((hold) => hold && !approval?.lifts(hold.code));
    if (reason) return { kind: "hold", reason };
    if (headers["reply-to"] && answersTo(self, sessionPart(headers["reply-to"]), "id") && !headers.outcome)
      return { kind: "leave", reason: { code: "own mail" } };
    const { "in-reply-to": questionId } = headers;
    const taker = takerOf(home, headers);
    if (taker === "script") return { kind: "leave", reason: { code: "for script" } };
    if (taker === "ledger") return { kind: "discard", reason: { code: "late" } };
    const to = typeof taker === "object" ? taker.session : (headers.to ?? probablyTo);
    if (questionId && isAskedElsewhere?.(questionId)) return { kind: "leave", reason: { code: "other window" } };
    if (!to || isFor(self, to)) return DELIVER;
    const name = shortId(sessionPart(to));
    neighbours ??= (running ?? home.presence.list(self.project)).filter(
      (peer) => isAt(peer, self.project) && peer.id !== self.id,
    );
    if (neighbours.some((peer) => isFor(peer, to)))
      return { kind: "leave", reason: { code: "for other", detail: name } };
    if (taker) return { kind: "discard", reason: { code: taker === "nobody" ? "unwanted" : "late" } };
    // A session's mail passes to whoever is in its place, as after a new conversation.
    if (questionId || headers.continues || probablyTo || approval?.lifts("addressee absent")) return DELIVER;
    return { kind: "hold", reason: { code: "addressee absent", detail: name } };
  };
}

/**
 * Narrows a judge for the inbox of a folder that the reader has left. The reader takes only the mail there that is
 * addressed to it.
 */
export function onlyAddressedTo(self: Reader, judge: Addressing): Addressing {
  return (message, approval) =>
    isFor(self, message.headers.to ?? "") ? judge(message, approval) : { kind: "leave", reason: { code: "ready" } };
}

/** What decides whether a session takes a task from its repository's pool. */
export interface PoolReader {
  /** The ids of the session and of its window's earlier conversations. */
  ids: string[];
  name(): string;
  isOccupied(): boolean;
}

/**
 * Narrows a judge for a repository's pool. An occupied session takes no task, and no session takes one that it has sent
 * itself. After a restart, only the sender's name shows which tasks those are.
 */
export function forPool(reader: PoolReader, judge: Addressing): Addressing {
  let known: { name: string; isOccupied: boolean } | undefined;
  return (message, approval) => {
    const { from, "not-for": sender } = message.headers;
    known ??= { name: reader.name(), isOccupied: reader.isOccupied() };
    if (from === known.name || reader.ids.some((id) => shortId(id) === sender))
      return { kind: "leave", reason: { code: "own mail" } };
    return known.isOccupied ? { kind: "leave", reason: { code: "busy" } } : judge(message, approval);
  };
}
