// The `notify` command tells the person of whatever waits for them, once.

import assert from "node:assert/strict";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { mailForUser } from "../../lib/session/person.ts";
import { thisProcess } from "../../lib/store/owner.ts";
import { needs } from "../support/platform.ts";
import { isRunning } from "../support/processes.ts";
import { SPECS, simulate } from "../support/simulated.ts";
import { openTop } from "../support/top.ts";
import { until } from "../support/wait.ts";

/** The command fails if it is started while `NO_DESKTOP` is set, as `notify-send` does under cron. */
function withNotify(t) {
  const w = simulate(t);
  const path = join(w.dir, "notified");
  w.configure({ notify: ["sh", "-c", 'test -z "$NO_DESKTOP" && printf "%s\\n" "$1" >> "$0"', path] });
  const lines = () => (existsSync(path) ? readFileSync(path, "utf8").trim().split("\n") : []);
  const isQuiet = () => !w.openHome().records("notified").names().join().includes("running");
  const notified = async (count) => {
    await until(() => lines().length >= count && isQuiet());
    return lines().toSorted();
  };
  return { w, notified };
}

async function sendUnderCron(w) {
  const problems = [];
  process.env.NO_DESKTOP = "1";
  await w.script({ home: w.openHome((problem) => problems.push(problem)) }).send("user", { message: "Backup failed." });
  delete process.env.NO_DESKTOP;
  return until(() => problems[0]);
}

test(
  "notify runs once for mail to the person, held mail and mail behind a dialog, with the text as one word",
  needs("sh"),
  async (t) => {
    const { w, notified } = withNotify(t);
    const [api, web] = [await w.start(SPECS[0], { name: "api" }), await w.start(SPECS[0], { name: "web" })];
    await api.type();
    await api.call({ action: "ask", to: "user", message: "May I $(touch x)\nreally?", timeoutSeconds: 0 });
    w.drop("loop.md", "---\nhops: 99\n---\nx");
    await web.tell({ type: "dialog", isOpen: true });
    w.drop("a.md", "---\nto: web\n---\nx");
    await w.clock.advance(5000);
    assert.deepEqual(
      (await notified(3)).map((line) => line.slice(0, 60)),
      [
        "📬 Held in project · loop.md · agents have passed it on more",
        "📬 api asks · May I $(touch x)",
        "📬 web · needs you: a dialog is open · 1 message waiting",
      ],
    );
  },
);

test(
  "a dialog in a run and a failing provider each give one notification, although no mail waits",
  needs("sh"),
  async (t) => {
    const { w, notified } = withNotify(t);
    const [api, web] = [await w.start(SPECS[0], { name: "api" }), await w.start(SPECS[0], { name: "web" })];
    await api.type();
    await api.tell({ type: "dialog", isOpen: true });
    for (const error of ["429", "503"]) await web.tell({ type: "request ended", error });
    await w.clock.advance(5000);
    await (await openTop(w)).tick();
    assert.deepEqual(await notified(2), ["📬 api · needs you: a dialog is open", "📬 web · failing: 429"]);
  },
);

test(
  "an agent that needs its first prompt is for you, gives one notification, and its sender is told",
  needs("sh"),
  async (t) => {
    const { w, notified } = withNotify(t);
    const spec = SPECS.find(({ findTerminals }) => findTerminals);
    t.mock.method(spec, "findTerminals", async () => [{ project: w.project.dir, owner: thisProcess() }]);
    assert.match((await w.cli(["send", ".", "a task"])).stdout, /^Queued in project\. Codex is open there, and takes/);
    assert.match(
      (await w.cli(["ask", ".", "?", "--timeout", "1"])).stderr,
      /^pi-inbox: Codex in project takes no mail/,
    );
    await notified(1);
    assert.match((await w.cli(["doctor"])).stdout, /Problem +Codex in project takes no mail yet\. Type one prompt/);
    const top = await openTop(w);
    assert.match(await top.tick(), /For you \(1\)\n ▸ project +Codex needs its first prompt/);
    assert.deepEqual(await notified(1), ["📬 Codex in project takes no mail yet. Type one prompt in it."]);
    await w.start(spec);
    assert.match(await top.tick(), /Nothing waits for you/);
  },
);

test("a flood gives one summary", needs("sh"), async (t) => {
  const { w, notified } = withNotify(t);
  for (let count = 0; count < 30; count++) await w.script().send("user", { message: `m${count}` });
  assert.deepEqual(
    (await notified(4)).map((line) => line.slice(3, 16)),
    ["More keeps ar", "pi-inbox · m0", "pi-inbox · m1", "pi-inbox · m2"],
  );
});

test(
  "a flood of notices hides no question, and a notice that still waits after a week is not told again",
  needs("sh"),
  async (t) => {
    const { w, notified } = withNotify(t);
    await w.start();
    for (let count = 0; count < 5; count++) await w.script().send("user", { message: `m${count}` });
    await w.cli(["ask", "user", "Ship it?", "--no-wait"]);
    for (let day = 0; day < 8; day++, await w.clock.advance(1500)) w.clock.dateAheadMs += 86_400_000;
    assert.deepEqual((await notified(5)).slice(1), [
      "📬 pi-inbox asks · Ship it?",
      ...[0, 1, 2].map((count) => `📬 pi-inbox · m${count}`),
    ]);
  },
);

test(
  "top notifies of held mail where no session runs, and of mail behind a suspended agent",
  needs("proc"),
  async (t) => {
    const { w, notified } = withNotify(t);
    const api = await w.start(SPECS[0], { name: "api", project: w.newProject("api") });
    await api.type();
    await w.clock.advance(1000);
    api.process.kill("SIGSTOP");
    await until(() => w.peer().cause === "suspended");
    await w.cli(["send", "api", "text"]);
    w.drop("loop.md", "---\nhops: 99\n---\nx");
    const top = await openTop(w);
    for (const _ of [1, 2]) await top.tick();
    assert.match(
      (await notified(2)).join("\n"),
      /^📬 Held in project · loop\.md.*\n📬 api · not taking mail: suspended.*1 message waiting$/,
    );
  },
);

test("a notification that fails in its sender is reported there, and is made by a session", needs("sh"), async (t) => {
  const { w, notified } = withNotify(t);
  await w.start();
  assert.match(await sendUnderCron(w), /The notify command failed \(it ended with exit code 1\)/);
  await w.clock.advance(5000);
  assert.deepEqual(await notified(1), ["📬 pi-inbox · Backup failed."]);
});

test("a failure shows in top, and doctor runs the command until it has seen it work", needs("sh"), async (t) => {
  const { w, notified } = withNotify(t);
  await sendUnderCron(w);
  assert.match((await openTop(w)).text(), /notify +The notify command failed/);
  for (const _ of [1, 2]) assert.equal((await w.startCli(["doctor"])).status, 0);
  assert.deepEqual(await notified(1), ["📬 This is a test by pi-inbox doctor."]);
  assert.doesNotMatch((await openTop(w)).text(), /notify/);
});

for (const [notify, cause] of [
  [["no-such-program"], "there is no program no-such-program"],
  [["sh", "-c", "exit 3"], "it ended with exit code 3"],
]) {
  test(`doctor finds a problem if ${cause}`, needs("sh"), async (t) => {
    const { status, stdout } = await simulate(t, { notify }).startCli(["doctor"]);
    assert.deepEqual([status, stdout.includes(`The notify command failed (${cause})`)], [1, true]);
  });
}

test(
  "a hanging command holds no mail up, and a session kills it and its children if its starter has not",
  needs("sh"),
  async (t) => {
    const w = simulate(t);
    const path = join(w.dir, "pid");
    w.configure({ notify: ["sh", "-c", 'sleep 600 & echo $! > "$0.new"; mv "$0.new" "$0"; wait', path] });
    await w.start();
    await w.script({ home: w.openHome(() => {}) }).send("user", { message: "hello" });
    const pid = await until(() => existsSync(path) && Number(readFileSync(path, "utf8")));
    assert.equal((await mailForUser(w.person())).length, 1);
    await w.clock.advance(9000);
    assert.equal(isRunning(pid), true);
    await w.clock.advance(3000);
    await until(() => !isRunning(pid), 5000);
  },
);

test("with no command, pi tells the user itself", needs("sh"), async (t) => {
  const w = simulate(t);
  const agent = await w.start();
  for (const message of ["hello", "again"]) await w.script().send("user", { message });
  await w.clock.advance(3000);
  assert.deepEqual(agent.notices, ["For you, in /inbox: pi-inbox · hello, and 1 more"]);
});
