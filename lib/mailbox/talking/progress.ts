// What a sender who waits is told meanwhile.
import { basename } from "node:path";
import { formatDuration, oneLine } from "../../message/text.ts";
import type { Mailbox } from "../mailbox.ts";
import { whereIs } from "../reports/history.ts";
import type { Sent } from "./outbox.ts";
import { nameOf, readersAt } from "./presence.ts";

const EVERY_MS = 1000;

function otherSide(mailbox: Mailbox, { id, path, target }: Sent): string {
  const { project, to } = target;
  const readers = readersAt(project, to, mailbox.peers());
  const { session } = mailbox.correspondence.awaited().find((question) => question.id === id)?.stored ?? {};
  const reader = readers.find((peer) => peer.id === session) ?? readers.find((peer) => !peer.blocked) ?? readers[0];
  if (!reader) return `${to ? `${to} is not` : "nobody is"} running in ${basename(project)}`;
  const name = nameOf(reader);
  if (whereIs(project, basename(path)).state !== "waiting")
    return `${name} ${reader.busy ? "is working" : "has read it"}`;
  if (reader.blocked) return `${name} has not read it: ${reader.blocked}`;
  return `${name} ${reader.busy ? "is busy with something else" : "has not read it yet"}`;
}

/** Tells a line such as `waiting 12 s · api is working` each second, for as long as the wait lasts. */
export async function withProgress<Result>(
  mailbox: Mailbox,
  sent: Sent,
  tell: ((line: string) => void) | undefined,
  wait: Promise<Result>,
): Promise<Result> {
  if (!tell) return wait;
  const since = mailbox.clock.now();
  const update = (): void => {
    cancel = mailbox.clock.after(EVERY_MS, update);
    tell(oneLine(`waiting ${formatDuration(mailbox.clock.now() - since)} · ${otherSide(mailbox, sent)}`));
  };
  let cancel = mailbox.clock.after(EVERY_MS, update);
  return wait.finally(() => cancel());
}
