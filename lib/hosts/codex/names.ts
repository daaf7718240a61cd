// Works out the name that the user has given to a Codex thread. Codex uses one field both for that name and for the title
// that its model writes.

import { parseObject } from "../../message/text.ts";

/** The model is asked for a title as the first turn starts, and answers within this time or never. */
const TITLE_MS = 120_000;

/**
 * Returns the thread's name if the user gave it, and undefined if it is an automatic title. `lines` are the thread's
 * lines in Codex's `session_index.jsonl`, oldest first. A title only ever fills an empty name, so only the first line can
 * have a title. A model's title is never a single word in lower case. But if the model gives no title, Codex uses the
 * first prompt, which can be such a word. `rolloutStart` is the start of the thread's transcript, which has that prompt.
 */
export function givenName(lines: string[], firstTurnAt: number, rolloutStart: string): string | undefined {
  const entries = lines.map((line) => parseObject<{ thread_name: string; updated_at: string }>(line));
  const { thread_name: name } = entries.at(-1) ?? {};
  const sinceFirstTurn = Date.parse(entries[0]?.updated_at ?? "") - firstTurnAt;
  const isFirst = name === entries[0]?.thread_name;
  const isPrompt = rolloutStart.includes(`"text":${JSON.stringify(name)}`);
  const looksTyped = /^[a-z\d][\w./-]*$/.test(name ?? "") && !isPrompt;
  const isTitle = isFirst && !(sinceFirstTurn < 0 || sinceFirstTurn > TITLE_MS) && !looksTyped;
  return isTitle ? undefined : name;
}
