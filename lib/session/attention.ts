// Tells the person of mail and stuck sessions that wait for them, if the process that caused the wait has not told them.
import { inboxOf, isMessageName } from "../inbox/folder.ts";
import { watchInbox } from "../inbox/watch.ts";
import type { Home } from "../ledger/home.ts";
import type { PeerRecord } from "../ledger/presence.ts";
import type { Unprompted } from "../ledger/unprompted.ts";
import { findUnprompted, notifyOfUnprompted } from "../ledger/unprompted.ts";
import { causeOf } from "../message/text.ts";
import { namesIn } from "../store/door.ts";
import { ifReadable, makePrivateDir } from "../store/files.ts";
import type { ForYou } from "./person.ts";
import { describeForYou, mailForUser } from "./person.ts";
import type { Session } from "./session.ts";
import { notifyIfStuck } from "./stuck.ts";

/** We wait this long after a change, so that a burst of mail gives one notice. */
const GATHER_MS = 250;

/**
 * Runs the `notify` command for whatever has not had its notification yet. That can be mail that has only now become due,
 * mail whose sender could not run the command, as under cron, or an agent that cannot report its own state.
 */
export function notifyOfAll(home: Home, mail: ForYou[], peers: PeerRecord[], unprompted: Unprompted[]): void {
  home.notifier.killOverdue();
  for (const { message } of mail) home.notifier.notify(message.id, describeForYou(message), !message.isQuestion);
  // A session in another container, whose record has `questions`, is left to that container's own `notify` command.
  for (const peer of peers.filter((each) => !("questions" in each))) {
    const isSilent = peer.cause === "suspended" || peer.cause === "helper died";
    const names = isSilent ? ifReadable(() => namesIn(inboxOf(peer.project))) : [];
    notifyIfStuck(home, peer, () => names?.filter(isMessageName).length ?? 0);
  }
  for (const terminal of unprompted) notifyOfUnprompted(home, terminal);
}

/**
 * Watches the person's inbox while the session lasts, and runs the `notify` command for what waits. If no such command is
 * set, an agent that has `/inbox` shows a notice instead.
 */
export function watchUserMail({ home, spec, clock, signal, outbox }: Session): void {
  const isShown = !home.notifier.isSet && spec.hasSlashCommand;
  if (!home.notifier.isSet && !isShown) return;
  let told = new Set<string>();
  let cancel = (): void => {};
  const tell = async (mail: ForYou[]): Promise<void> => {
    if (!isShown) {
      const peers = home.presence.list();
      return notifyOfAll(home, mail, peers, await findUnprompted(home, peers));
    }
    const news = mail.map(({ message }) => message).filter(({ id }) => !told.has(id));
    told = new Set(mail.map(({ message }) => message.id));
    const [first] = news;
    const more = news.length > 1 ? `, and ${news.length - 1} more` : "";
    if (first) home.report(`For you, in /inbox: ${describeForYou(first)}${more}`);
  };
  const lookIn = (ms: number): void => {
    cancel();
    cancel = clock.after(ms, () => {
      lookIn(home.settings.sweepSeconds * 1000);
      mailForUser(outbox)
        .then(tell)
        .catch((error) => home.report(`Cannot look at your own mail (${causeOf(error)}).`));
    });
  };
  lookIn(GATHER_MS);
  try {
    makePrivateDir(home.userDir);
    if (isShown) void watchInbox(inboxOf(home.userDir), signal, { changed: () => lookIn(GATHER_MS), failed: () => {} });
  } catch {
    // The session reports an agent dir that cannot be written when it announces itself.
  }
}
