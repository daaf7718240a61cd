// Whose mail is this? Judges a message's headers for one reader.
import type { Message } from "../../message/message.ts";
import { answersTo, scriptDeadline, sessionPart } from "../../message/names.ts";
import { oneLine } from "../../message/text.ts";
import { DELIVER, type Verdict } from "../../sources/inbox/screen.ts";
import type { Peer } from "../talking/presence.ts";

type Reader = Pick<Peer, "id" | "name" | "project">;

function screenHops({ hops }: Message, maxHops: number): Verdict {
  if (hops <= maxHops) return DELIVER;
  const reason = `agents have passed it on more than ${maxHops} times (maxHops), so it may be a loop`;
  return { kind: "hold", cause: "loop", reason };
}

/** `running` is asked at most once, and only about mail that is addressed to somebody else. */
export function addressingFor(self: Reader, running: () => Reader[], maxHops: number): (message: Message) => Verdict {
  let neighbours: Reader[] | undefined;
  const isFor = (reader: Reader, to: string): boolean => answersTo(reader, to) || answersTo(reader, sessionPart(to));
  return (message) => {
    const { headers, problem = "", probablyTo } = message;
    if (headers["reply-to"] && answersTo(self, sessionPart(headers["reply-to"]), "id") && !headers.outcome) {
      return { kind: "leave", reason: "this session sent it" };
    }
    if (message.isMisaddressed) return { kind: "hold", cause: "headers", reason: problem };
    const to = headers.to ?? probablyTo;
    if (!to || isFor(self, to)) return screenHops(message, maxHops);
    const name = oneLine(sessionPart(to));
    if (Date.now() < scriptDeadline(name)) return { kind: "leave", reason: "a script is waiting for it" };
    neighbours ??= running().filter((peer) => peer.project === self.project);
    if (neighbours.some((peer) => isFor(peer, to))) return { kind: "leave", reason: `it is for ${name}` };
    // What belongs to a session that has gone is better read by another than by none.
    if (headers["in-reply-to"] || headers.continues || probablyTo) return screenHops(message, maxHops);
    return { kind: "hold", cause: "address", reason: `it is for ${name}, which is not running here` };
  };
}
