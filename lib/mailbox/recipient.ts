// Whose mail is this? Judges a message's headers for one reader.
import { type Headers, hopsOf } from "../message/headers.ts";
import { answersTo, scriptDeadline, sessionPart } from "../message/names.ts";
import { oneLine } from "../message/text.ts";
import { DELIVER, type Verdict } from "../sources/inbox/screen.ts";
import type { Peer } from "./presence.ts";

export function screenHops(headers: Headers, maxHops: number): Verdict {
  if (hopsOf(headers) <= maxHops) return DELIVER;
  return { kind: "hold", reason: `agents have passed it on more than ${maxHops} times (maxHops), so it may be a loop` };
}

/** `running` is asked at most once, and only about mail that is addressed to somebody else. */
export function addressingFor(self: Peer, running: () => Peer[], maxHops: number): (headers: Headers) => Verdict {
  let neighbours: Peer[] | undefined;
  return (headers) => {
    const to = headers.to && sessionPart(headers.to);
    if (headers["reply-to"] && answersTo(self, sessionPart(headers["reply-to"]), "id")) {
      return { kind: "leave", reason: "this session sent it" };
    }
    if (!to || answersTo(self, to)) return screenHops(headers, maxHops);
    if (Date.now() < scriptDeadline(to)) return { kind: "leave", reason: "a script is waiting for it" };
    neighbours ??= running().filter((peer) => peer.project === self.project);
    if (neighbours.some((peer) => answersTo(peer, to))) return { kind: "leave", reason: `it is for ${oneLine(to)}` };
    if (headers["in-reply-to"]) return screenHops(headers, maxHops);
    return { kind: "hold", reason: `it is for ${oneLine(to)}, which is not running here` };
  };
}
