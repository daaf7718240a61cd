// Lists for a session's model the open questions that the session has asked, and those that it has yet to answer. A model
// whose context has been compacted has forgotten them.

import type { Mail } from "../ledger/fold.ts";
import { endingsOf } from "../ledger/fold.ts";
import { firstWordsOf } from "../ledger/missing.ts";
import { replyIdOf, shortMessageId } from "../message/id.ts";
import { clip, factLine } from "../message/text.ts";
import type { Asked } from "../post/correspondence.ts";
import { addresseeOf } from "../post/correspondence.ts";
import type { Outbox } from "../post/outbox.ts";
import { progressOf } from "../post/progress.ts";

const MAX_LISTED = 30;
const TOPIC_LENGTH = 60;

function section(title: string, lines: string[], count: number): string[] {
  const more = count > lines.length ? [`- and ${count - lines.length} later ones`] : [];
  return count > 0 ? [title, ...lines.map((line) => `- ${line}`), ...more] : [];
}

export async function describeOpenQuestions(outbox: Outbox): Promise<string[]> {
  const { home, correspondence } = outbox;
  const topicOf = (mail: Mail): string =>
    JSON.stringify(clip(mail.headers.subject ?? firstWordsOf(home, mail) ?? "", TOPIC_LENGTH));
  const describeAsked = async (question: Asked): Promise<string> => {
    const { state, text } = await progressOf(outbox, question);
    const progress = endingsOf(question).length > 0 ? "its answer is about to reach you" : text || state;
    return factLine(`${shortMessageId(question.id)} to ${addresseeOf(question)}`, topicOf(question), progress);
  };
  const asked = correspondence.awaited();
  const owed = correspondence.openQuestions();
  const owedLines = owed
    .slice(0, MAX_LISTED)
    .map((mail) =>
      factLine(`${replyIdOf(mail, mail.stored.delivery)} from ${mail.headers.from ?? mail.name}`, topicOf(mail)),
    );
  return [
    ...section(
      "You wait for answers to:",
      await Promise.all(asked.slice(0, MAX_LISTED).map(describeAsked)),
      asked.length,
    ),
    ...section("You have yet to answer:", owedLines, owed.length),
  ];
}
