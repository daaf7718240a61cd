// Judges a soak by the agents' own transcripts. It shares no code with lib/, and believes nothing that lib/ recorded.
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { readByAll } from "../support/transcripts.ts";

const pathsIn = (dir) => (existsSync(dir) ? readdirSync(dir).map((name) => join(dir, name)) : []);

export const readByFetcher = (home) =>
  existsSync(join(home, "fetched")) ? [readFileSync(join(home, "fetched"), "utf8")] : [];

function countsOf(keys) {
  const counts = new Map();
  for (const key of keys) counts.set(key, (counts.get(key) ?? 0) + 1);
  return (key) => counts.get(key) ?? 0;
}

/** The title of an answer quotes the question's first words. */
export const linesIn = (texts) => texts.flatMap((text) => text.match(/(?<! #\w+ ")BEGIN \d+ [^\n]*/g) ?? []);
const numberOf = (line) => Number(line.split(" ")[1]);

/**
 * The short ids of the questions that were stored, and of the question that each stored reply or outcome ends. Earlier
 * releases show a message's headers, and this one a title.
 */
function questionsIn(texts) {
  const headers = texts.flatMap((text) => text.match(/^---\n(?:[\w-]+: .*\n)+---$/gm) ?? []);
  const ended = headers.filter((block) => !/^outcome: held$/m.test(block));
  const asked = headers.filter((block) => /^expects: reply$/m.test(block));
  const titled = (verbs) =>
    texts.flatMap((text) => text.match(new RegExp(`(?<=^\\[inbox\\] \\w+ [^#\\n]* (${verbs}) #)\\w+`, "gm")) ?? []);
  const valuesIn = (blocks, key) =>
    blocks.flatMap((block) => new RegExp(`^${key}: (.*)`, "m").exec(block)?.[1].slice(-8) ?? []);
  return {
    asked: [...valuesIn(asked, "id"), ...titled("asks")],
    ended: [...valuesIn(ended, "in-reply-to"), ...titled("answers|finished|failed")],
  };
}

/**
 * `lines[n]` is `{ text, copies, mayBeSetAside }`, and its text starts `BEGIN <n> `. Each copy must be stored once, byte
 * for byte. One that was cancelled or had a key may lie whole in `.read/.discarded/` instead.
 */
export function audit({ lines, homes, inbox, claimDirs }) {
  // A prompt that tells the scripted model what to send is not mail.
  const texts = homes
    .flatMap((home) => [...readByAll(home), ...readByFetcher(home)])
    .filter((text) => !text.startsWith("CALL"));
  const stored = linesIn(texts);
  const setAside = linesIn(pathsIn(join(inbox, ".read", ".discarded")).map((path) => readFileSync(path, "utf8")));
  const [timesStored, timesSetAside] = [countsOf(stored.map(numberOf)), countsOf(setAside)];
  const surplus = lines.map(
    ({ text, copies = 1, mayBeSetAside }, number) =>
      timesStored(number) + (mayBeSetAside ? timesSetAside(text) : 0) - copies,
  );
  const { asked, ended } = questionsIn(texts);
  const endings = countsOf(ended);
  return {
    lost: [...surplus.keys()].filter((number) => surplus[number] < 0),
    doubled: [...surplus.keys()].filter((number) => surplus[number] > 0),
    altered: stored.filter((line) => line !== lines[numberOf(line)].text).map(numberOf),
    unended: asked.filter((id) => endings(id) === 0),
    endedTwice: asked.filter((id) => endings(id) > 1),
    claims: claimDirs.flatMap(pathsIn),
  };
}
