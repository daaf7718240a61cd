// What git does to mail while senders and receivers carry on. Each disruption notes on the lines which of them it hit.
import { rm } from "node:fs/promises";
import { join } from "node:path";
import { git } from "../support/scratch.ts";
import { until } from "../support/wait.ts";
import { numberOf, numbersIn, storedIn } from "./auditor.ts";
import { textsIn } from "./inbox-files.ts";
import { releaseDeleted } from "./person.ts";

/** The longest that a delivered file goes unchecked, with a margin. What was added to it since may not be mail yet. */
const LATE_BYTES_MS = 17_000;

const runGit = (w, ...args) => w.run(["git", "-c", "user.name=test", "-c", "user.email=test@example.invalid", ...args]);

/** Whether a line is an addition to a file, and so recent that it may be nowhere but in its writer's inode. */
export const isFreshAddition = ({ isLate, writtenAt = Infinity }) => isLate && writtenAt > Date.now() - LATE_BYTES_MS;

/** A released claim goes back to the inbox, so the inbox is read both before and after the claims. */
const unreadIn = ({ inbox, archive }) =>
  numbersIn([...textsIn(inbox, 1), ...textsIn(join(archive, ".claims")), ...textsIn(inbox, 1)]);

/**
 * Runs `deleting`, and notes the lines that it may have deleted unread. Those were in the inbox or were being written
 * meanwhile, and are not there afterwards. The proof that a file was set aside, or read in a container, goes with them.
 * Returns the result of `deleting`, and the numbers of those lines.
 */
async function deleteInbox({ w, senders: { lines }, box, deletedAnswers }, deleting) {
  const { archive } = w.project;
  const first = lines.length;
  const stored = new Set(numbersIn(storedIn([w.home])));
  const hit = new Set([...lines.keys()].filter((number) => !lines[number].writtenAt || isFreshAddition(lines[number])));
  for (const number of [...unreadIn(w.project), ...numbersIn(textsIn(join(archive, ".discarded")))]) hit.add(number);
  for (const text of textsIn(join(archive, ".out"))) deletedAnswers.push(/^in-reply-to: .*(\w{8})$/m.exec(text)?.[1]);
  const result = await deleting();
  for (let number = first; number < lines.length; number++) hit.add(number);
  for (const number of unreadIn(w.project)) if (!lines[number].isLate) hit.delete(number);
  for (const number of box ? numbersIn(storedIn([box.w.home])) : []) if (lines[number].isPosted) hit.add(number);
  const unread = [...hit].filter((number) => !stored.has(number));
  for (const number of unread) lines[number].wasDeleted = true;
  return { result, hit: unread };
}

/**
 * Keeps a question and a dropped file waiting for a paused session during `disrupt`, so that their states are certain.
 * Other mail goes on flowing. `disrupt` is given the number of the question's line.
 */
export async function withWaitingMail({ seats, senders, random }, disrupt) {
  const { pi, name } = random.pick(seats);
  await pi.prompt("/inbox pause");
  const number = await senders.askNoWait(name);
  senders.sendTo(name);
  await disrupt(number);
  await pi.prompt("/inbox resume");
  senders.collect(number);
}

/** Has all four reports say what has become of a question. */
function expectEverywhere({ reports, senders }, number, state) {
  return Promise.all([
    reports.log({ [number]: state }),
    state !== "gone" && reports.list({ [number]: state }),
    reports.show(number, state),
    reports.wait(["wait", senders.lines[number].id, "--timeout", "1s"], number, { state }),
  ]);
}

/**
 * Git gives up halfway if a file moves under its hands. It has then deleted single files from an inbox that still stands,
 * and so may have taken their messages back.
 */
async function allowForHalfway({ reports, senders: { lines } }, hit) {
  for (const row of await reports.log()) {
    const number = reports.numberOf(row);
    if (row.state === "gone" && hit.includes(number)) Object.assign(lines[number], { isGone: true, copies: 0 });
  }
}

/** The person runs git again if it fails. An inbox still stands as long as its `.gitignore` does. */
const CLEAN = `
  for try in 1 2 3 4 5 6 7 8; do
    touch .git/cleaning
    git clean -xfdq && break
    [ -e .claude-inbox/.gitignore ] && [ .claude-inbox/.gitignore -ot .git/cleaning ] && echo halfway
  done
`;

export const clean = (stage) =>
  withWaitingMail(stage, async (number) => {
    const { w, senders } = stage;
    const cleaning = () => w.run(["sh", "-c", CLEAN], { env: { PATH: process.env.PATH } });
    const { result, hit } = await senders.during(() => deleteInbox(stage, cleaning));
    if (result.stdout.includes("halfway")) await allowForHalfway(stage, hit);
    await expectEverywhere(stage, number, senders.lines[number].isGone ? "gone" : "held");
    await releaseDeleted(stage);
  });

/** Returns the lines that the stash has as waiting files, and those that it has in claims, each with its path. */
function stashedLines({ dir }) {
  const found = git(dir, "grep", "-o", "^BEGIN [0-9]* ", "stash^3", "--", ".claude-inbox").trim().split("\n");
  return found
    .map((row) => row.split(":"))
    .map(([, path, line]) => ({ path, number: numberOf(line), isWaiting: !path.includes("/.read/") }))
    .filter(({ path, isWaiting }) => isWaiting || path.includes("/.claims/"));
}

export const stash = (stage) =>
  withWaitingMail(stage, async (number) => {
    const { w, senders, reports } = stage;
    const { lines } = senders;
    const deletedEarlier = new Set(lines.filter(({ wasDeleted }) => wasDeleted));
    // Git can also give up before it has made the stash, and has then deleted nothing.
    const stashing = () =>
      until(() => runGit(w, "stash", "-a").then((result) => git(w.project.dir, "stash", "list") && result));
    const { result, hit } = await senders.during(() => deleteInbox(stage, stashing));
    if (result.status === 0) await reports.show(number, "held");
    const stashed = stashedLines(w.project);
    const { stderr } = await senders.during(() => runGit(w, "stash", "pop"));
    // Git restores every file whose name is free, and keeps the stash if any was taken.
    git(w.project.dir, "stash", "clear");
    for (const { path, line, isWaiting } of stashed.map((each) => ({ ...each, line: lines[each.number] }))) {
      if (stderr.includes(`${path} already exists`)) continue;
      // What comes back must be delivered. Only an addition to a claimed file has lost its writer's inode for good.
      if (line.isRaw && !deletedEarlier.has(line) && (isWaiting || !line.isLate)) line.wasDeleted = false;
      // A session may have taken the file between git's copying it and deleting it.
      if (isWaiting) line.returns = (line.returns ?? 0) + 1;
    }
    await (result.status === 0 ? reports.show(number, "waiting") : allowForHalfway(stage, hit));
    await releaseDeleted(stage);
  });

/** A worktree goes while its session runs, and while mail and its senders wait there. */
export async function removeWorktree(stage) {
  const { w, senders } = stage;
  const branch = `removed-${senders.lines.length}`;
  git(w.project.dir, "worktree", "add", join(w.home, branch));
  const project = w.newProject(branch);
  const pi = await w.pi({ project });
  await senders.sendAndWait(branch);
  await pi.prompt("/inbox pause");
  await pi.idle();
  const number = await senders.askNoWait(branch, { isGone: true, copies: 0 });
  const waiting = senders.sendAndWait(branch, { isGone: true, copies: 0 });
  await until(() => project.waiting().length >= 2);
  await senders.during(() => runGit(w, "worktree", "remove", "--force", project.dir));
  // Git leaves the folder if the session writes to it meanwhile.
  await rm(project.dir, { recursive: true, force: true, maxRetries: 5 });
  // The session is free to take mail from the pool again, and to make its folder anew if it is faulty.
  await pi.prompt("/inbox resume");
  senders.send("pool");
  await Promise.all([waiting, expectEverywhere(stage, number, "gone")]);
  await pi.quit();
}
