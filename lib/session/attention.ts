// A session's part in reaching the person: their mail, and the mail that waits until they come.
import type { Clock } from "../delivery/clock.ts";
import { inboxOf } from "../inbox/folder.ts";
import { watchInbox } from "../inbox/watch.ts";
import type { Home } from "../ledger/home.ts";
import { describeState, nameOf, type PeerRecord, takesMail } from "../ledger/presence.ts";
import type { AgentSpec } from "../ledger/spec.ts";
import { plural } from "../message/text.ts";
import type { Courier } from "../post/courier.ts";
import type { Teller } from "../post/set-aside.ts";
import { makePrivateDir } from "../store/files.ts";
import { describeForYou, mailForUser } from "./person.ts";

interface Parts extends Teller {
  home: Home;
  courier: Courier;
  spec?: AgentSpec;
  clock: Clock;
  signal: AbortSignal;
}

/** A burst gives one notice. */
const GATHER_MS = 250;

/** Senders notify of their own mail. This covers mail for later, and where there is no command, tells the user itself. */
export function watchUserMail(parts: Parts): void {
  const { home, spec, clock, signal, report } = parts;
  const isShown = !home.notifier.isSet && spec?.hasSlashCommand;
  if (!home.notifier.isSet && !isShown) return;
  let told = new Set<string>();
  let cancel = (): void => {};
  const lookIn = (ms: number): void => {
    cancel();
    cancel = clock.after(ms, () => {
      lookIn(home.settings.sweepSeconds * 1000);
      const waiting = mailForUser(parts).map(({ message }) => message);
      const news = waiting.filter(({ id }) => !told.has(id));
      told = new Set(waiting.map(({ id }) => id));
      for (const message of news) home.notifier.notify(message.id, describeForYou(message));
      const [first] = news;
      const more = news.length > 1 ? `, and ${news.length - 1} more` : "";
      if (isShown && first) report(`For you, in /inbox: ${describeForYou(first)}${more}`);
    });
  };
  lookIn(GATHER_MS);
  try {
    makePrivateDir(home.userDir);
    if (isShown) void watchInbox(inboxOf(home.userDir), signal, { changed: () => lookIn(GATHER_MS), failed: () => {} });
  } catch {
    // Presence reports an agent dir that cannot be written.
  }
}

/** Once for each time that the session gets into such a state. A pause is the user's own doing. */
export function notifyIfStuck({ notifier }: Home, self: PeerRecord, waiting: number): void {
  if (waiting === 0 || takesMail(self) || self.state === "paused") return;
  notifier.notify(
    `${self.id} ${self.since}`,
    `${nameOf(self)} has ${plural(waiting, "message")} waiting (${describeState(self)})`,
  );
}
