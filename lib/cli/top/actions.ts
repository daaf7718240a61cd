// What each key of `top` does to the selected row.

import { isBacklog } from "../../delivery/reason.ts";
import { messageWord } from "../../ledger/entry.ts";
import { nameOf } from "../../ledger/presence.ts";
import { isQuestion } from "../../message/message.ts";
import { plural } from "../../message/text.ts";
import { takeBackMail } from "../../post/following.ts";
import type { Outbox } from "../../post/outbox.ts";
import { checkUnchanged, describeReleased, discardRow, releaseBacklog, releaseRow } from "../../session/actions.ts";
import { answerAsUser, dismiss } from "../../session/person.ts";
import { type Item, isNotice } from "./items.ts";

export interface KeyAction {
  key: string;
  label: string;
  /** The words in front of the input line, if the action needs a text. */
  prompt?: string;
  /** The question to confirm first, if the action fails a question that somebody waits on. */
  confirmation?: string;
  /** Resolves to what to tell the user. */
  run(text: string): Promise<string>;
}

const failsQuestionOf = (from = "its asker"): string => `This fails the question of ${from}.`;

/** Returns the actions that the keys offer for a row. `shown` holds the rows under "For you", as the person sees them. */
export function actionsOf(person: Outbox, item: Item | undefined, shown: Item[]): KeyAction[] {
  const notices = shown.filter(isNotice);
  const dismissAll = async (): Promise<string> => {
    let count = 0;
    // A notice that another terminal has just dealt with is no reason to stop.
    for (const { mail } of notices)
      count += await dismiss(person, mail).then(
        () => 1,
        () => 0,
      );
    return `Dismissed ${count} of ${plural(notices.length, "notice")}. pi-inbox log still has them.`;
  };
  const forAll = notices.length > 0 ? [{ key: "D", label: "dismiss notices", run: dismissAll }] : [];
  return [...(item ? actionsOfRow(person, item, shown) : []), ...forAll];
}

function actionsOfRow(person: Outbox, item: Item, shown: Item[]): KeyAction[] {
  const { home } = person;
  switch (item.kind) {
    case "mail": {
      const { mail } = item;
      const { from, "reply-to": replyTo } = mail.message.headers;
      const reply: KeyAction["run"] = async (message) => (await answerAsUser(person, mail, { message })).status;
      const confirmation = mail.message.isQuestion ? failsQuestionOf(from) : undefined;
      return [
        ...(replyTo ? [{ key: "r", label: "reply", prompt: `Reply to ${from}`, run: reply }] : []),
        { key: "d", label: "dismiss", confirmation, run: () => dismiss(person, mail) },
      ];
    }
    case "held": {
      const { project, row } = item;
      const backlog = shown.flatMap((other) =>
        other.kind === "held" && other.project === project && isBacklog(other.row.reason) ? other.row : [],
      );
      const release = async (): Promise<string> => describeReleased(releaseRow(home, project, row));
      const releaseAll = async (): Promise<string> => describeReleased(releaseBacklog(home, project, backlog));
      const discard = async (): Promise<string> => `Discarded. It is kept as ${discardRow(person, project, row)}`;
      const confirmation = row.message?.isQuestion ? failsQuestionOf(row.message.headers.from) : undefined;
      const isInBacklog = backlog.length > 1 && isBacklog(row.reason);
      return [
        { key: "a", label: "allow", run: release },
        ...(isInBacklog ? [{ key: "b", label: `allow all ${backlog.length}`, run: releaseAll }] : []),
        ...(row.file ? [{ key: "d", label: "discard", confirmation, run: discard }] : []),
      ];
    }
    case "stuck":
    case "session": {
      const { id } = item.peer;
      const name = nameOf(item.peer);
      const send: KeyAction["run"] = async (message) => (await person.send(id, { message }))[0]?.status ?? "";
      const ask: KeyAction["run"] = async (message) =>
        `${(await person.ask(person.resolve(id), { message }, home.userDir)).status} The answer will come here.`;
      return [
        { key: "s", label: "send", prompt: `Send to ${name}`, run: send },
        { key: "a", label: "ask", prompt: `Ask ${name}`, run: ask },
      ];
    }
    case "traffic": {
      const { mail } = item;
      const { from, sender } = mail.headers;
      const cancel = async (): Promise<string> => {
        if (mail.row) checkUnchanged(mail.row);
        const isCancelled = await takeBackMail(person, mail);
        return isCancelled ? `Cancelled ${messageWord(mail.name)}.` : "It is too late to cancel that.";
      };
      const confirmation = isQuestion(mail) && sender !== "person" ? failsQuestionOf(from) : undefined;
      const canCancel = mail.state === "waiting" || mail.state === "held";
      return canCancel ? [{ key: "c", label: "cancel", confirmation, run: cancel }] : [];
    }
    default:
      return [];
  }
}
