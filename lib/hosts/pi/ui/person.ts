// The dialogs of `/inbox` for reading, answering and dismissing the person's own mail.

import type { ExtensionUIContext } from "@earendil-works/pi-coding-agent";
import { readBody } from "../../../inbox/content.ts";
import { shortMessageId } from "../../../message/id.ts";
import { clip } from "../../../message/text.ts";
import { answerAsUser, describeForYou, dismiss, type ForYou, findForUser } from "../../../session/person.ts";
import type { Session } from "../../../session/session.ts";
import { choose } from "./dialogs.ts";

const SHOWN_LENGTH = 2000;

export async function forYou(session: Session, id: string): Promise<ForYou> {
  const mail = await findForUser(session.outbox, id);
  if (!mail) throw new Error(`No message "${id}" is waiting for you. /inbox status lists those that are.`);
  return mail;
}

export async function replyByHand(
  session: Session,
  ui: ExtensionUIContext,
  mail: ForYou,
  typed = "",
): Promise<string | undefined> {
  const message = typed || (await ui.editor(`Reply to ${describeForYou(mail.message)}`));
  if (!message) return undefined;
  try {
    return (await answerAsUser(session.outbox, mail, { message, isTyped: true })).status;
  } catch (error) {
    ui.setEditorText(`/inbox reply ${shortMessageId(mail.message.id)} ${message}`);
    throw error;
  }
}

export async function openForYou(session: Session, ui: ExtensionUIContext, mail: ForYou): Promise<string | undefined> {
  const body = readBody(mail.copy ?? mail) ?? "";
  const choices = [
    mail.message.headers["reply-to"] && "Reply",
    "Dismiss it",
    body.length > SHOWN_LENGTH && "Read all of it",
  ];
  const title = `${describeForYou(mail.message)}\n\n${clip(body, SHOWN_LENGTH)}`;
  const chosen = choices.indexOf((await choose(ui, title, choices.filter(Boolean), String)) ?? "none");
  return [() => replyByHand(session, ui, mail), () => dismiss(session.outbox, mail, true), () => body][chosen]?.();
}
