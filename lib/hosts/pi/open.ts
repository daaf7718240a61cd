// Opens a session's mailbox.
import type { ClaimRecord } from "../../delivery/source.ts";
import { Mailbox } from "../../mailbox/mailbox.ts";
import { isReceipt } from "../../transcripts/pi.ts";
import type { PiAgent } from "./agent.ts";
import { reloadState } from "./reload-state.ts";
import type { Scope } from "./scope.ts";
import { offerAbandonedMail } from "./tree.ts";
import { footer } from "./ui/footer.ts";

export function openMailbox(scope: Scope, agent: PiAgent): Mailbox {
  const { stateDir, settings, seat, project } = scope;
  // The manager stays readable after the session's end, which `ctx` does not.
  const { sessionManager } = scope.ctx;
  const hasInMemory = ({ id, at }: ClaimRecord): boolean =>
    sessionManager.getEntries().some((entry) => Date.parse(entry.timestamp) >= at && isReceipt(entry, id));
  const mailbox: Mailbox = new Mailbox(
    {
      identity: () => scope.identity(),
      agent,
      hasInMemory,
      report: (problem) => scope.report(problem),
      changed: () => updateFooter(),
    },
    { stateDir, settings, pause: seat.pause, loop: seat.loop, startedAt: reloadState().startedIn.get(project) },
  );
  const updateFooter = footer(scope, mailbox);
  offerAbandonedMail(scope, mailbox);
  mailbox.start();
  return mailbox;
}
