// The one judge of what state a message is in. Every screen and command asks it.

import { join } from "node:path";
import { SYSTEM_CLOCK, steadyNow } from "../delivery/clock.ts";
import { type JudgedClaim, OpenClaims } from "../delivery/open-claims.ts";
import type { Obstacle, Reason } from "../delivery/reason.ts";
import type { Claim } from "../delivery/source.ts";
import { discardedDir } from "../inbox/archive.ts";
import { readMessage } from "../inbox/content.ts";
import { inboxOf } from "../inbox/folder.ts";
import type { ListedFile } from "../inbox/screen.ts";
import type { Headers } from "../message/headers.ts";
import { isPlainName, statOf } from "../store/door.ts";
import { Spool } from "../store/spool.ts";
import { claimContext } from "./claim-context.ts";
import type { Home } from "./home.ts";

export type SetAside = "cancelled" | "replaced" | "discarded" | "expired";
export type State = "waiting" | "held" | "claimed" | "stored" | "answered" | "finished" | "failed" | SetAside | "gone";

/** Where a message is, with what is known of it there. */
export type Place =
  /** `obstacle` is why a session that could take it does not. */
  | { in: "inbox"; file?: ListedFile; obstacle?: Obstacle }
  | { in: "claim"; judged: JudgedClaim }
  | { in: "archive"; replies?: { headers: Headers }[] }
  | { in: "discarded"; as?: SetAside }
  | { in: "nowhere" };

export interface Judgement {
  state: State;
  reason?: Reason;
}

export function stateOf(place: Place): Judgement {
  switch (place.in) {
    case "inbox": {
      const { verdict, setback, message } = place.file ?? {};
      if (verdict && verdict.kind !== "deliver")
        return { state: verdict.kind === "hold" ? "held" : "waiting", reason: verdict.reason };
      if (setback && setback.until >= steadyNow()) return { state: "waiting", reason: setback.reason };
      return { state: "waiting", reason: { code: message?.priority === "low" ? "low" : (place.obstacle ?? "ready") } };
    }
    case "claim": {
      const { decision, cause } = place.judged;
      if (decision.action === "hold") return { state: "held", reason: { code: decision.reason, detail: cause } };
      if (decision.action === "release") return { state: "waiting", reason: { code: "reader died" } };
      return { state: decision.action === "commit" ? "stored" : "claimed" };
    }
    case "archive": {
      const { replies = [] } = place;
      if (replies.some(({ headers }) => !headers.outcome)) return { state: "answered" };
      const outcome = replies.at(-1)?.headers.outcome;
      return { state: outcome === "finished" || outcome === "failed" ? outcome : "stored" };
    }
    case "discarded":
      return { state: place.as ?? "discarded" };
    case "nowhere":
      return { state: "gone" };
  }
}

/** What `decide` says of each claim. Nothing is done about it. */
export function judgeClaims(home: Home, claims: Claim[]): JudgedClaim[] {
  return OpenClaims.judge(claims, claimContext(home), SYSTEM_CLOCK);
}

/** Finds one message by its name, without listing or screening its inbox. */
export function locate(home: Home, project: string, name: string, delivery = ""): Judgement & { path?: string } {
  const spool = new Spool(inboxOf(project));
  const at = (place: Place, ...paths: string[]): (Judgement & { path: string }) | undefined => {
    const path = paths.find(statOf);
    return path ? { ...stateOf(place), path } : undefined;
  };
  const claimed = (): ReturnType<typeof at> => {
    const claim = spool
      .claims()
      .find(({ names, record }) => names.includes(name) && (!delivery || record.id === delivery));
    const [judged] = claim ? judgeClaims(home, [claim]) : [];
    return claim && judged && at({ in: "claim", judged }, join(claim.dir, name));
  };
  if (!isPlainName(name)) return stateOf({ in: "nowhere" });
  // In the order of a message's life, so that one which moves on meanwhile is still found.
  return (
    (delivery ? undefined : at({ in: "inbox" }, join(spool.dir, name))) ??
    claimed() ??
    at({ in: "archive" }, ...spool.archivedPaths(name, delivery)) ??
    at({ in: "discarded" }, join(discardedDir(spool), name)) ??
    stateOf({ in: "nowhere" })
  );
}

/** Read from its file, since the journal has no bodies. */
export function firstWordsOf(
  home: Home,
  { project, name, delivery }: { project: string; name: string; delivery?: string },
): string | undefined {
  try {
    const { path } = locate(home, project, name, delivery);
    const stats = path && statOf(path);
    return stats ? readMessage(path, { name, stats })?.gist : undefined;
  } catch {
    return undefined;
  }
}
