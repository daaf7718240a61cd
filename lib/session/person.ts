// The session of the person who runs the agents. The person's inbox is in the agent dir, and is read one message at a time.

import { MAX_BATCH_BYTES } from "../delivery/budget.ts";
import { spoolOf } from "../inbox/folder.ts";
import type { ListedFile } from "../inbox/screen.ts";
import type { Mail } from "../ledger/fold.ts";
import type { Home } from "../ledger/home.ts";
import { takerOf } from "../ledger/scripts.ts";
import type { AgentSpec } from "../ledger/spec.ts";
import { sessionPart } from "../message/address.ts";
import { isCalled } from "../message/id.ts";
import type { Message } from "../message/message.ts";
import { answersTo, notTheUser, USER } from "../message/names.ts";
import type { Draft } from "../post/draft.ts";
import type { Outbox, Sent } from "../post/outbox.ts";
import { isFromElsewhere } from "../post/routes.ts";
import { setAside, setAsideAs } from "../post/set-aside.ts";
import { namesIn } from "../store/door.ts";
import { thisProcess } from "../store/owner.ts";
import { Session } from "./session.ts";

export type ForYou = ListedFile & { message: Message };

const PERSON: AgentSpec = {
  agent: USER,
  title: "The user",
  batchBytes: MAX_BATCH_BYTES,
  wakes: "ring",
  fetches: true,
  hasTool: false,
};

/** Describes a message for the person in one line, such as `api asks · May I drop the table?`. */
export function describeForYou({ headers, isQuestion, gist, name }: Message): string {
  return [`${headers.from ?? notTheUser(name, "file")}${isQuestion ? " asks" : ""}`, headers.subject ?? gist]
    .filter(Boolean)
    .join(" · ");
}

async function asPerson<Result>(home: Home, use: (session: Session) => Promise<Result>): Promise<Result> {
  const self = { agent: USER, id: USER, name: USER, project: home.userDir, owner: thisProcess() };
  const session = new Session({ spec: PERSON, home, self, port: {}, picksMail: true });
  return use(session).finally(() => session.close());
}

/** Whether anybody still wants the answer to a question. */
function hasAsker(home: Home, { id, headers }: Message): boolean {
  const taker = takerOf(home, { to: headers["reply-to"], "in-reply-to": id });
  if (isFromElsewhere(headers) || taker === "script") return true;
  if (taker === "ledger") return !!home.ledger.sentTo(home.userDir, id)?.sent?.isDetached;
  const session = typeof taker === "object" ? taker.session : sessionPart(headers["reply-to"]);
  return home.presence.list().some((peer) => answersTo(peer, session, "id"));
}

/** The mail that waits for the person, oldest first. What has been superseded, or has lost its asker, is set aside. */
export async function mailForUser(outbox: Outbox): Promise<ForYou[]> {
  const { home } = outbox;
  const spool = spoolOf(home.userDir);
  outbox.courier.collectFor(home.userDir);
  if (namesIn(spool.dir).length + namesIn(spool.claimsDir).length === 0) return [];
  return asPerson(home, async ({ queue, inbox }) => {
    await queue.sweep();
    // A message with a `to` header is not the person's. A script that has no inbox of its own waits here for its answer.
    const files = (await inbox.list()).filter((file): file is ForYou => !!file.message && !file.message.headers.to);
    return files.filter(({ verdict, message }) => {
      if (verdict.kind === "discard") setAsideAs(outbox, home.userDir, message, verdict.reason);
      else if (message.isQuestion && !hasAsker(home, message))
        setAside(outbox, home.userDir, message, "cancelled", { isSilent: true });
      else return verdict.kind === "deliver";
      return false;
    });
  });
}

export async function findForUser(outbox: Outbox, id: string): Promise<ForYou | undefined> {
  return (await mailForUser(outbox)).find(({ message }) => isCalled(message, id));
}

/** Claims a message, so that only one of two terminals deals with it. If `deal` fails, the message waits again. */
function dealWith<Result>(
  home: Home,
  { name, message }: ForYou,
  deal: (mail: Mail) => Promise<Result>,
): Promise<Result> {
  return asPerson(home, async (session) => {
    await session.inbox.list();
    const offer = await session.inbox.offer((file) => file.name === name);
    const delivery = offer && session.queue.claim([offer], "entry")?.id;
    if (!delivery) throw new Error("It has just been answered or taken back.");
    const stored = home.ledger.entryOf("stored", home.userDir, message, { delivery });
    try {
      const result = await deal({ ...stored, stored, state: "stored", replies: [] });
      await session.handle({ type: "kept", delivery });
      return result;
    } catch (error) {
      await session.handle({ type: "refused", delivery });
      throw error;
    }
  });
}

export async function answerAsUser(outbox: Outbox, mail: ForYou, draft: Draft): Promise<Sent> {
  if (outbox.options.kind === "agent" && !draft.isTyped)
    throw new Error("That message is for the user, and an agent cannot answer it for them. Nothing was sent.");
  return dealWith(outbox.home, mail, (original) => outbox.answer(original, draft));
}

/** Marks a message as read. If it is a question, its asker is told. `isTyped` says that the person has asked for this. */
export async function dismiss(
  outbox: Outbox,
  mail: ForYou,
  isTyped = outbox.options.kind === "person",
): Promise<string> {
  if (outbox.options.kind === "agent" && !isTyped)
    throw new Error("That message is for the user, and an agent cannot dismiss it for them.");
  const original = await dealWith(outbox.home, mail, async (taken) => taken);
  if (!mail.message.isQuestion) return "Marked as read.";
  const text = `${isTyped ? "The user" : "A script"} dismissed the question without an answer.`;
  await outbox.sendOutcome(original, "failed", text, { isTyped });
  return "Dismissed. Its asker has been told.";
}
