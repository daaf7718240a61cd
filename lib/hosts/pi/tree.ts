// `/tree` can leave mail on a branch that the model no longer sees.

import { basename } from "node:path";
import { locate } from "../../ledger/missing.ts";
import { errorText, someOf } from "../../message/text.ts";
import { deliverAgain } from "../../session/actions.ts";
import type { Session } from "../../session/session.ts";
import { isReceipt } from "../../transcripts/pi.ts";
import type { Scope } from "./scope.ts";

export function offerAbandonedMail(scope: Scope, session: Session): void {
  const { ctx, project } = scope;
  scope.pi.on("session_tree", ({ oldLeafId }) => {
    const kept = new Set(ctx.sessionManager.getBranch().map(({ id }) => id));
    const left = oldLeafId ? ctx.sessionManager.getBranch(oldLeafId).filter(({ id }) => !kept.has(id)) : [];
    const unanswered = session.outbox.correspondence
      .received()
      .filter(({ state, project: its }) => state !== "answered" && its === project);
    const deliveries = [...new Set(unanswered.map(({ stored }) => stored.delivery ?? ""))].filter((id) =>
      left.some((entry) => isReceipt(entry, id)),
    );
    const names = unanswered.flatMap(({ name, stored: { delivery = "" } }) => {
      const place = deliveries.includes(delivery) && locate(project, name, delivery);
      return place ? basename(place.path) : [];
    });
    if (names.length === 0) return;
    const notice = `Unanswered mail stays on the branch that you left: ${someOf(names)}.`;
    scope.warn(`${notice} To deliver it on this one: /inbox again <file>`);
    // An RPC client gets no dialog that it did not ask for.
    if (ctx.mode !== "tui") return;
    scope.after(0, () => {
      ctx.ui
        .confirm("Deliver it again?", notice, { signal: scope.signal })
        .then((isWanted) => isWanted && names.map((name) => deliverAgain(session, name)))
        .catch((error) => scope.warn(errorText(error)));
    });
  });
}
