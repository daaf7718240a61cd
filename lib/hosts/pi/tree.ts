// Tells the session what `/tree`, `/fork` and `/resume` have taken out of view.

import { matchesKey } from "@earendil-works/pi-tui";
import type { Link } from "./link.ts";
import type { Scope } from "./scope.ts";

export function followRewinds(scope: Scope, link: Link): void {
  const { pi, ctx, carried } = scope;
  const { sessionManager } = ctx;
  const tellOf = (entries: { id: string }[]): void => {
    const kept = new Set(sessionManager.getBranch().map(({ id }) => id));
    void link.tell({ type: "rewound", text: JSON.stringify(entries.filter(({ id }) => !kept.has(id))) });
  };
  pi.on("session_tree", ({ oldLeafId }) => tellOf(oldLeafId ? sessionManager.getBranch(oldLeafId) : []));

  // pi does not say when its picker of sessions is open. But one Enter opens the picker and the next makes the choice, so
  // we keep the times of the last two.
  let enteredAt = [Infinity, Infinity];
  ctx.ui.onTerminalInput((key) => {
    if (matchesKey(key, "enter")) enteredAt = [enteredAt[1] ?? Infinity, scope.date()];
    return undefined;
  });
  pi.on("session_shutdown", ({ reason }) => {
    const since = { fork: 0, resume: enteredAt[0] }[reason as string] ?? Infinity;
    carried.left = sessionManager.getBranch().filter(({ timestamp }) => Date.parse(timestamp) >= since);
  });
  const { left = [] } = carried;
  carried.left = undefined;
  if (left.length > 0) scope.after(0, () => tellOf(left));
}
