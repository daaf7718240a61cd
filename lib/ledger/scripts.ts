// Who gets the answer to a script's question. A script's address says until when it means to wait, which is all that
// another side knows of it. On this side, a waiting script is a running session.

import { sessionPart } from "../message/address.ts";
import type { Headers } from "../message/headers.ts";
import { fileNameOf, sentAtOf } from "../message/id.ts";
import { scriptDeadline } from "../message/names.ts";
import { earlierScript } from "../store/migrate.ts";
import { lifeOf } from "../store/owner.ts";
import { WEEK_MS } from "../store/records.ts";
import type { Home } from "./home.ts";

export type Taker =
  /** The script still waits, or is on another side and may come back for the answer. */
  | "script"
  /** The script has gone, and the answer stays in the ledger for `pi-inbox wait`. */
  | "ledger"
  /** The script ran on another side, and its time is up. */
  | "nobody"
  /** The script has gone, and the agent in whose shell it ran gets the answer. */
  | { session: string };

/** Says who is to take a message that is addressed to a script. Returns nothing for any other message. */
export function takerOf(home: Home, { to, "in-reply-to": questionId = "" }: Headers): Taker | undefined {
  const deadline = scriptDeadline(sessionPart(to));
  if (deadline === 0) return undefined;
  const question = home.ledger.find(questionId).find(({ sent }) => sent)?.sent;
  // On another side, `pi-inbox wait` can still come for the answer to a question that the command sent.
  const collectedUntil = (sentAtOf(fileNameOf(questionId)) ?? 0) + WEEK_MS;
  if (!question) return home.clock.date() < Math.max(deadline, collectedUntil) ? "script" : "nobody";
  const { owner, session = question.standIn } = earlierScript(home.stateDir, questionId) ?? {};
  if (owner ? lifeOf(owner) === "alive" : home.presence.isRunning(question.session ?? "")) return "script";
  return session ? { session } : "ledger";
}
