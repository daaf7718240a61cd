// `peers`: the running sessions.
import { branchOf, nameOf, peerOf } from "../ledger/presence.ts";
import { shortId } from "../message/names.ts";
import { factLine, formatAge } from "../message/text.ts";
import type { Run } from "./command.ts";
import { openOutbox } from "./command.ts";
import { bold, dim, stateCell } from "./table.ts";

export const peers: Run = async ([machine], _, shell) => {
  const outbox = openOutbox(shell);
  const running = machine === undefined ? outbox.peers() : (await outbox.visit(machine)).peers;
  const more = machine
    ? []
    : outbox.home.settings.machines.map((name) => `pi-inbox peers ${name}: lists those on ${name}.`);
  return {
    rows: running.map((peer) => [
      bold(nameOf(peer)),
      peer.agent ?? "pi",
      dim(branchOf(peer)),
      stateCell(peer.state),
      dim(peer.since ? `for ${formatAge(peer.since)}` : undefined),
      dim(shortId(peer.id)),
      factLine(peer.project, peer.detail),
    ]),
    text: [...(running.length === 0 ? ["No session is running."] : []), ...more].join("\n"),
    json: running.map(peerOf),
  };
};
