import type { Mailbox } from "../../../mailbox/mailbox.ts";
import { factLine } from "../../../message/text.ts";
import type { Scope } from "../scope.ts";

/** Returns a function that brings the footer up to date. With no mail, only a pause that the user asked for shows. */
export function footer(scope: Scope, { queue }: Mailbox): () => void {
  let shown: string | undefined;
  return () => {
    const { waiting, held } = queue.tally();
    const pause = waiting > 0 || queue.pause.byUser ? queue.pause.reason() : undefined;
    const facts = factLine(waiting > 0 && `${waiting} waiting`, held > 0 && `${held} held`, pause);
    const text = facts ? `📬 ${facts}` : undefined;
    if (text !== shown && !scope.isOver()) scope.ctx.ui.setStatus("inbox", text);
    shown = text;
  };
}
