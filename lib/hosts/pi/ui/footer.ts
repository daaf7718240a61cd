import type { Mailbox } from "../../../mailbox/mailbox.ts";
import { statusLine } from "../../../mailbox/reports/overview.ts";
import type { Scope } from "../scope.ts";

/** Returns a function that brings the footer up to date. */
export function footer(scope: Scope, mailbox: Mailbox): () => void {
  let shown: string | undefined;
  return () => {
    const text = statusLine(mailbox);
    if (text !== shown && !scope.isOver()) scope.ctx.ui.setStatus("inbox", text);
    shown = text;
  };
}
