// What each key of `top` does to the selected item.

import { isBacklog } from "../../delivery/reason.ts";
import { describeContent, readBody, readContent } from "../../inbox/content.ts";
import { describePeer, nameOf } from "../../ledger/presence.ts";
import { describeReason } from "../../ledger/wording.ts";
import { factLine } from "../../message/text.ts";
import type { Outbox } from "../../post/outbox.ts";
import { describeItem, describeMissing } from "../../reports/history.ts";
import { show } from "../../reports/log.ts";
import { describeReleased, discardRow, releaseBacklog, releaseRow, SHOWN_BYTES } from "../../session/actions.ts";
import { answerAsUser, describeForYou, dismiss } from "../../session/person.ts";
import { openOutbox, PROCESS_SHELL } from "../command.ts";
import type { Item } from "./snapshot.ts";

export interface KeyAction {
  key: string;
  label: string;
  /** If it needs a text: what to ask for. */
  prompt?: string;
  /** Resolves to what to tell the user. */
  run(text: string): Promise<string>;
}

const asPerson = (path?: string): Outbox => openOutbox(PROCESS_SHELL, path, { isPerson: true, report: () => {} });

/** `items` are all that the screen lists. */
export function actionsOf(item: Item | undefined, items: Item[]): KeyAction[] {
  switch (item?.kind) {
    case "mail": {
      const { mail } = item;
      const { from, "reply-to": replyTo } = mail.message.headers;
      const reply: KeyAction["run"] = async (message) => (await answerAsUser(asPerson(), mail, { message })).status;
      return [
        ...(replyTo ? [{ key: "r", label: "reply", prompt: `Reply to ${from}`, run: reply }] : []),
        { key: "d", label: "dismiss", run: () => dismiss(asPerson(), mail) },
      ];
    }
    case "held": {
      const { project, row } = item;
      const discard = async (): Promise<string> => `Discarded. It is kept as ${discardRow(asPerson(), project, row)}`;
      const backlog = items.flatMap((other) =>
        other.kind === "held" && other.project === project && isBacklog(other.row.reason) ? other.row : [],
      );
      const releaseAll = async (): Promise<string> =>
        describeReleased(releaseBacklog(asPerson().home, project, backlog));
      const isInBacklog = backlog.length > 1 && isBacklog(row.reason);
      return [
        {
          key: "a",
          label: "allow (release it)",
          run: async () => describeReleased(releaseRow(asPerson().home, project, row)),
        },
        ...(isInBacklog ? [{ key: "b", label: `allow all ${backlog.length}`, run: releaseAll }] : []),
        ...(row.file ? [{ key: "d", label: "discard", run: discard }] : []),
      ];
    }
    case "session": {
      const send: KeyAction["run"] = async (message) =>
        (await asPerson().send(item.peer.id, { message }))[0]?.status ?? "";
      return [{ key: "s", label: "send", prompt: `Send to ${nameOf(item.peer)}`, run: send }];
    }
    default:
      return [];
  }
}

/** All there is to read of it. */
export async function textOf(item: Item): Promise<string> {
  switch (item.kind) {
    case "mail":
      return `${describeForYou(item.mail.message)}\n\n${readBody(item.mail.copy ?? item.mail) ?? "It has gone."}`;
    case "held": {
      const { name, reason, file } = item.row;
      const text = file
        ? describeContent(readContent(file.path, file, SHOWN_BYTES), file.path)
        : (await show(asPerson(item.project), name, SHOWN_BYTES)).text;
      return `${factLine(name, item.project, reason && describeReason(reason))}\n\n${text ?? ""}`;
    }
    case "session":
      return factLine(describePeer(item.peer), item.title, item.peer.branch);
    case "traffic": {
      const { exchange } = await show(asPerson(), item.entry.id, SHOWN_BYTES);
      return exchange.map(({ item, body }) => `${describeItem(item)}\n${body ?? describeMissing(item)}`).join("\n\n");
    }
  }
}
