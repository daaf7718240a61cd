// A session's part in telling the person of their mail.
import { inboxOf } from "../inbox/folder.ts";
import { watchInbox } from "../inbox/watch.ts";
import { causeOf } from "../message/text.ts";
import { makePrivateDir } from "../store/files.ts";
import type { ForYou } from "./person.ts";
import { describeForYou, mailForUser } from "./person.ts";
import type { Session } from "./session.ts";

/** A burst of mail gives one notice. */
const GATHER_MS = 250;

/** Senders notify of their own mail. This covers mail for later, and where there is no command, tells the user itself. */
export function watchUserMail({ home, spec, clock, signal, outbox }: Session): void {
  const isShown = !home.notifier.isSet && spec.hasSlashCommand;
  if (!home.notifier.isSet && !isShown) return;
  let told = new Set<string>();
  let cancel = (): void => {};
  const tell = (mail: ForYou[]): void => {
    const news = mail.map(({ message }) => message).filter(({ id }) => !told.has(id));
    told = new Set(mail.map(({ message }) => message.id));
    for (const message of news) home.notifier.notify(message.id, describeForYou(message));
    const [first] = news;
    const more = news.length > 1 ? `, and ${news.length - 1} more` : "";
    if (isShown && first) home.report(`For you, in /inbox: ${describeForYou(first)}${more}`);
  };
  const lookIn = (ms: number): void => {
    cancel();
    cancel = clock.after(ms, () => {
      lookIn(home.settings.sweepSeconds * 1000);
      mailForUser(outbox).then(tell, (error) => home.report(`Cannot look at your own mail (${causeOf(error)}).`));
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
