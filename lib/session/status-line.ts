import type { DeliveryQueue } from "../delivery/queue.ts";
import type { Inbox } from "../inbox/source.ts";
import type { AgentSpec } from "../ledger/spec.ts";
import { standingOfClaim } from "../ledger/standing.ts";
import { describeReason } from "../ledger/wording.ts";
import { clip, factLine, someOf } from "../message/text.ts";
import { addresseeOf } from "../post/correspondence.ts";
import type { Outbox } from "../post/outbox.ts";

/** The status line for an agent's footer. If no mail waits, the line shows a pause only if the user asked for that pause. */
export function statusLine(outbox: Outbox, inbox: Inbox, queue: DeliveryQueue, spec: AgentSpec): string | undefined {
  const { waiting, working } = queue.tally();
  const heldFiles = inbox.listing.mail.filter(({ verdict }) => verdict.kind === "hold");
  const heldClaims = queue.judged().filter((judged) => standingOfClaim(judged).state === "held");
  const held = heldFiles.length + heldClaims.flatMap(({ claim }) => claim.names).length;
  const pause = waiting > 0 || queue.pause.byUser ? queue.pause.reason() : undefined;
  const asked = [...new Set(outbox.correspondence.awaited().map((question) => clip(addresseeOf(question), 20)))];
  const facts = factLine(
    waiting > 0 && `${waiting} waiting`,
    held > 0 && `${held} held`,
    asked.length > 0 && `asked ${someOf(asked)}`,
    !!working && `${working} ${working === 1 ? "child" : "children"} working`,
    pause && describeReason({ code: pause }, spec),
  );
  return facts ? `📬 ${facts}` : undefined;
}
