// Judges a soak's mail by the agents' own transcripts. It shares no code with lib/, and believes nothing that lib/ recorded.
import { existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { readByAll } from "../support/transcripts.ts";

const pathsIn = (dir) => (existsSync(dir) ? readdirSync(dir).map((name) => join(dir, name)) : []);
const textsAt = (path) => (existsSync(path) && statSync(path).isFile() ? [readFileSync(path, "utf8")] : []);

export const readByFetcher = (home) => textsAt(join(home, "fetched"));
export const readByProgram = (home) => textsAt(join(home, "received"));

function countsOf(keys) {
  const counts = new Map();
  for (const key of keys) counts.set(key, (counts.get(key) ?? 0) + 1);
  return (key) => counts.get(key) ?? 0;
}

/** Whether the receiver of a line had no ledger's copy of it. */
export const isOnlyAFile = ({ isRaw, wasReadElsewhere }) => isRaw || wasReadElsewhere;

/** The title of an answer quotes the question's first words. */
export const linesIn = (texts) => texts.flatMap((text) => text.match(/(?<! #\w+ ")BEGIN \d+ [^\n]*/g) ?? []);
export const numberOf = (line) => Number(line.split(" ")[1]);
export const numbersIn = (texts) => linesIn(texts).map(numberOf);

/** Everything that the receivers of these homes have stored. A prompt that tells the scripted model what to send is not mail. */
export const storedIn = (homes) =>
  homes
    .flatMap((home) => [...readByAll(home), ...readByFetcher(home), ...readByProgram(home)])
    .filter((text) => !text.startsWith("CALL"));

/**
 * The short ids of the questions that were stored, and of the question that each stored reply or outcome ends. Earlier
 * releases show a message's headers, and this one a title.
 */
function questionsIn(texts) {
  const headers = texts.flatMap((text) => text.match(/^---\n(?:[\w-]+: .*\n)+---$/gm) ?? []);
  const ended = headers.filter((block) => !/^outcome: held$/m.test(block));
  const asked = headers.filter((block) => /^expects: reply$/m.test(block));
  const titled = (verbs) =>
    texts.flatMap((text) => text.match(new RegExp(`(?<=^\\[inbox\\] \\w+ [^"\\n]* (${verbs}) #)\\w+`, "gm")) ?? []);
  const valuesIn = (blocks, key) =>
    blocks.flatMap((block) => new RegExp(`^${key}: (.*)`, "m").exec(block)?.[1].slice(-8) ?? []);
  return {
    asked: [...valuesIn(asked, "id"), ...titled("asks")],
    ended: [...valuesIn(ended, "in-reply-to"), ...titled("answers|finished|failed")],
  };
}

/**
 * `lines[n]` has a `text` that starts `BEGIN <n> `. Each of its `copies` must be stored once, byte for byte. The soak notes
 * on a line what it has seen happen to that very line, and nothing else excuses it:
 *
 * - `mayBeSetAside`: it was cancelled or had a key, so it may lie whole in `.read/.discarded/` instead.
 * - `isRaw`: it was dropped as a file. The ledger has all other mail, for which the next three notes excuse nothing.
 * - `wasDeleted`: git or an editor destroyed it before anybody had stored it.
 * - `edited`: the text that a search-and-replace made of it before it was stored.
 * - `returns`: how often git, an editor or the person wrote it again after a session may have taken it.
 * - `wasReadElsewhere`: a container stored it. That side has only the file, so `edited` and `returns` apply as if it were raw.
 *
 * `collected` are the questions whose ending a script was given, and `deletedAnswers` those whose answer git deleted from
 * a container's tray.
 */
export function audit({ lines, homes, inbox, claimDirs, collected = [], deletedAnswers = [] }) {
  const texts = storedIn(homes);
  const stored = linesIn(texts);
  const timesStored = countsOf(stored.map(numberOf));
  const timesSetAside = countsOf(numbersIn(pathsIn(join(inbox, ".read", ".discarded")).flatMap(textsAt)));
  const surplusOf = (number) => {
    const { copies = 1, mayBeSetAside } = lines[number];
    return timesStored(number) + (mayBeSetAside ? timesSetAside(number) : 0) - copies;
  };
  const mayBeMissing = ({ isRaw, wasDeleted }) => isRaw && wasDeleted;
  const mostRepeats = (line) => (isOnlyAFile(line) && line.returns) || 0;
  const isAsWritten = (text, line) => text === line?.text || (text === line?.edited && isOnlyAFile(line));
  const missing = [...lines.keys()].filter((number) => surplusOf(number) < 0);
  const repeated = [...lines.keys()].filter((number) => surplusOf(number) > 0);
  const { asked, ended } = questionsIn(texts);
  const endings = countsOf([...ended, ...collected]);
  const findings = {
    lost: missing.filter((number) => !mayBeMissing(lines[number])),
    doubled: repeated.filter((number) => surplusOf(number) > mostRepeats(lines[number])),
    altered: stored.filter((text) => !isAsWritten(text, lines[numberOf(text)])).map(numberOf),
    unended: asked.filter((id) => endings(id) === 0 && !deletedAnswers.includes(id)),
    endedTwice: asked.filter((id) => endings(id) > 1),
    claims: claimDirs.flatMap(pathsIn),
  };
  const excused = {
    "deleted unread": missing.length - findings.lost.length,
    "written again": repeated.length - findings.doubled.length,
    "gone after git gave up halfway": lines.filter(({ isGone, wasDeleted }) => isGone && wasDeleted).length,
  };
  return { findings, excused };
}
