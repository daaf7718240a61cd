// Tools that rewrite every file of a project in place, with no heed to .gitignore, while senders and receivers carry on.
import { closeSync, constants, fstatSync, ftruncateSync, openSync, readFileSync, statSync, writeSync } from "node:fs";
import { dirname } from "node:path";
import { sleep } from "../support/wait.ts";
import { linesIn, numberOf, numbersIn } from "./auditor.ts";
import { isFreshAddition, withWaitingMail } from "./git.ts";
import { filesIn, unlessMoved } from "./inbox-files.ts";

/** A rewrite this soon after a claim looks like that of a writer who had just opened the file, and is delivered. */
const JUST_CLAIMED_MS = 300;

/** Writes by path, as such tools do, and so makes a file anew that has moved. Returns what it found there. */
function overwrite(path, text) {
  const fd = openSync(path, constants.O_RDWR | constants.O_CREAT);
  try {
    const found = { text: readFileSync(fd, "utf8"), stats: fstatSync(fd) };
    ftruncateSync(fd);
    writeSync(fd, text, 0);
    return { ...found, hasMoved: statSync(path, { throwIfNoEntry: false })?.ino !== found.stats.ino };
  } finally {
    closeSync(fd);
  }
}

/** Notes on the lines what one rewrite has done to them. An edit of a delivered file's copy does nothing to any. */
function note(lines, { path, isWaiting, text, found }) {
  const isWriters = /\/\.(claims|writers)\//.test(path);
  if (!isWaiting && !isWriters) return;
  const had = numbersIn([found.text]);
  const has = numbersIn([text]);
  const isJustClaimed = path.includes("/.claims/") || Date.now() - found.stats.ctimeMs < JUST_CLAIMED_MS;
  for (const number of had) if (!has.includes(number)) lines[number].wasDeleted = true;
  for (const written of linesIn([text])) {
    const number = numberOf(written);
    const line = lines[number];
    // A rewrite of a file that has another link is mail, whoever makes it.
    const returns = isWaiting ? found.hasMoved || !had.includes(number) : isJustClaimed || line.kind === "hard link";
    if (returns) line.returns = (line.returns ?? 0) + 1;
    if (returns || isWaiting || line.isLate || line.edited) line.edited = written;
    // What a writer adds to a file that has been rewritten is no longer growth.
    const next = lines[number + 1];
    if (next && isFreshAddition(next)) next.wasDeleted = true;
  }
}

const rewriteWith = (edit) => (stage) =>
  withWaitingMail(stage, async (number) => {
    const { w, senders, random, reports } = stage;
    await senders.during(async () => {
      for (const path of filesIn(w.project.inbox)) {
        const before = unlessMoved(() => readFileSync(path, "utf8"));
        const text = before && edit(before, path);
        if (text === before) continue;
        const isWaiting = dirname(path) === w.project.inbox;
        // A tool takes a moment over a file, in which a session may claim it.
        if (isWaiting) await sleep(random.below(20));
        const found = unlessMoved(() => overwrite(path, text));
        if (found) note(senders.lines, { path, isWaiting, text, found });
      }
    });
    await reports.show(number, "waiting");
  });

/** The formatter spaces out every message, and indents every record. */
export const format = rewriteWith((text, path) => {
  if (path.endsWith(".json")) return JSON.stringify(JSON.parse(text), null, 2);
  return path.endsWith(".md") ? text.replace(/END\n+/g, "END\n\n") : text;
});

/** The search-and-replace changes the words of every file, hidden ones included. */
export const replace = rewriteWith((text) => text.replaceAll("wörd", "wørd"));
