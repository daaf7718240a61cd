// Opens a session's inbox, watches it, and starts the queue.
import type { DeliveryQueue } from "../../delivery/queue.ts";
import { addressingFor } from "../../mailbox/recipient.ts";
import { Inbox } from "../../sources/inbox/source.ts";
import { watchInbox } from "../../sources/inbox/watch.ts";
import { statOf } from "../../store/files.ts";
import type { Announcer } from "./announcer.ts";
import { reloadState } from "./reload-state.ts";
import type { Scope } from "./scope.ts";

/** What the `inbox` tool and `/inbox` work with. */
export interface Mailbox {
  scope: Scope;
  queue: DeliveryQueue;
  announcer: Announcer;
  inbox: Inbox;
}

export function openMailbox(scope: Scope, queue: DeliveryQueue, announcer: Announcer): Mailbox {
  const { pi, ctx, project, settings } = scope;
  const { startedIn, released } = reloadState();
  const inbox = new Inbox(
    project,
    {
      released,
      trusted: () => ctx.isProjectTrusted(),
      backlogBefore: settings.holdBacklog ? startedIn.get(project) : undefined,
      addressing: () => addressingFor(announcer.self(), () => announcer.others(), settings.maxHops),
      howToAnswer: (id) => `(To answer, call the inbox tool with action "reply" and id ${JSON.stringify(id)}.)`,
    },
    queue,
  );
  const { dir } = inbox.spool;
  // A project with no inbox hears nothing of ours, so the warning waits for one.
  const watchFailed = (cause: string): void => {
    if (statOf(dir))
      scope.report(`Cannot watch ${dir} (${cause}). Mail still arrives, within ${settings.sweepSeconds} s.`);
    else scope.after(settings.sweepSeconds * 1000, () => watchFailed(cause));
  };

  // Held mail may be addressed to the new name.
  pi.on("session_info_changed", () => inbox.changed());
  queue.add(inbox, "last");
  queue.start();
  void watchInbox(dir, scope.signal, {
    changed: () => inbox.changed(),
    failed: (cause) => scope.after(0, () => watchFailed(cause)),
  });
  return { scope, queue, announcer, inbox };
}
