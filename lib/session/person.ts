// The mail for the person who runs the agents. It waits in an inbox of its own, in the agent dir.

import { join } from "node:path";
import { noteRead } from "../inbox/archive.ts";
import { readMessage } from "../inbox/content.ts";
import { inboxOf } from "../inbox/folder.ts";
import { screenTime } from "../inbox/screen.ts";
import type { Home } from "../ledger/home.ts";
import { typedCheck } from "../ledger/home.ts";
import { sessionPart } from "../message/address.ts";
import { isCalled } from "../message/id.ts";
import type { Message } from "../message/message.ts";
import { answersTo, notTheUser, USER } from "../message/names.ts";
import { entryOf, keyOf, type Received } from "../post/correspondence.ts";
import type { Courier } from "../post/courier.ts";
import type { Draft, Sent } from "../post/outbox.ts";
import { isFromElsewhere } from "../post/routes.ts";
import { setAside, type Teller } from "../post/set-aside.ts";
import { namesIn, rename, statOf, unlessGone } from "../store/door.ts";
import { moveInto } from "../store/files.ts";
import { oldestFirst, Spool, type SpoolFile } from "../store/spool.ts";

export interface ForYou extends SpoolFile {
  message: Message;
  path: string;
}

interface Parts extends Teller {
  home: Home;
  courier: Courier;
}

const spoolOf = ({ userDir }: Home): Spool => new Spool(inboxOf(userDir));

/** Such as `api asks · May I drop the table?`. */
export function describeForYou({ headers, isQuestion, gist, name }: Message): string {
  return [`${headers.from ?? notTheUser(name, "file")}${isQuestion ? " asks" : ""}`, headers.subject ?? gist]
    .filter(Boolean)
    .join(" · ");
}

/** Oldest first. Questions whose asker has ended, and mail that has expired, are set aside. */
export function mailForUser(parts: Parts): ForYou[] {
  const { home } = parts;
  const spool = spoolOf(home);
  parts.courier.collectFor(home.userDir);
  const files = namesIn(spool.dir).flatMap((name) => {
    const [path, stats] = [join(spool.dir, name), statOf(join(spool.dir, name))];
    const message =
      stats?.isFile() && unlessGone(() => readMessage(path, { name, stats }, typedCheck(home, home.userDir)));
    // A script that has no inbox of its own waits here for its answer.
    return stats && message && !message.headers.to ? { name, stats, path, message } : [];
  });
  const running = files.some(({ message }) => message.isQuestion) ? home.presence.list() : [];
  const hasAsker = ({ id, headers }: Message): boolean => {
    const { "reply-to": replyTo } = headers;
    if (isFromElsewhere(headers)) return true;
    const taker = home.scripts.takerOf({ to: replyTo, "in-reply-to": id });
    const session = typeof taker === "object" ? taker.session : sessionPart(replyTo);
    return taker === "script" || running.some((peer) => answersTo(peer, session, "id"));
  };
  return files.sort(oldestFirst).filter((file) => {
    const { message } = file;
    const verdict = screenTime(message, file.stats);
    if (verdict?.kind === "discard") setAside(parts, spool, message, "expired");
    else if (message.isQuestion && !hasAsker(message)) setAside(parts, spool, message, "cancelled", { isSilent: true });
    else return verdict === undefined;
    return false;
  });
}

export function findForUser(parts: Parts, id: string): ForYou | undefined {
  return mailForUser(parts).find(({ message }) => isCalled(message, id));
}

/** The rename lets only one of two terminals deal with it. Returns it as it was received, and a way to undo that. */
function take(
  { home, correspondence }: Parts,
  { name, path, message }: ForYou,
): { received: Received; record(): void; undo(): void } {
  const spool = spoolOf(home);
  const archived = join(spool.archive, name);
  spool.ensureArchive();
  if (!unlessGone(() => rename(path, archived) ?? true)) throw new Error("It has just been answered or taken back.");
  const entry = { ...entryOf("stored", home.userDir, message), delivery: USER, reader: USER };
  return {
    received: { ...entry, key: keyOf(entry), claimedAt: entry.at, state: "open" },
    record: () => {
      noteRead(spool, [name]);
      correspondence.record(entry);
    },
    undo: () => moveInto(archived, spool.dir, name, USER),
  };
}

export async function answerAsUser(parts: Parts, mail: ForYou, draft: Draft): Promise<Sent> {
  if (parts.outbox.sender === "agent" && !draft.isTyped)
    throw new Error("That message is for the user, and an agent cannot answer it for them. Nothing was sent.");
  const { received, record, undo } = take(parts, mail);
  const sent = await parts.outbox.answer(received, draft).catch((error) => {
    undo();
    throw error;
  });
  record();
  return sent;
}

/** A question's asker is told. */
export async function dismiss(parts: Parts, mail: ForYou): Promise<string> {
  const { received, record } = take(parts, mail);
  record();
  if (!mail.message.isQuestion) return "Marked as read.";
  await parts.outbox.sendOutcome(received, "failed", "The user dismissed the question without an answer.", {
    isTyped: true,
  });
  return "Dismissed. Its asker has been told.";
}
