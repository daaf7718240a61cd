// The commands with which a person finds mail and puts it away.

import assert from "node:assert/strict";
import { rmSync } from "node:fs";
import { test } from "node:test";
import { wordsOfMail } from "../../lib/ledger/missing.ts";
import { shownOf } from "../../lib/reports/log.ts";
import { mockFs } from "../support/mock-fs.ts";
import { needs } from "../support/platform.ts";
import { SPECS, simulate } from "../support/simulated.ts";
import { simulateTeam } from "../support/team.ts";

const startIn = (w, name) => w.start(SPECS[0], { name, project: w.newProject(name) });
const ask = (agent, to, message) => agent.call({ action: "ask", to, message, timeoutSeconds: 0 });

test("log --grep finds a thread by any words of any of its messages, in either case, and takes no pattern", async (t) => {
  const w = simulate(t);
  const api = await startIn(w, "api");
  await api.woken(() => w.cli(["ask", "api", "Which port?", "--no-wait"]));
  await api.finish("See below.\nThe cafe\u0301 uses 8080.");
  await w.cli(["send", ".", "Other words", "-s", "Nightly"]);
  const found = async (text) => (await w.json(["log", "--grep", text])).map(({ to }) => to);
  assert.deepEqual([await found("CAFÉ"), await found("nightly"), await found(".*")], [["api"], ["project"], []]);
});

test("show has what a worker asked on the way, and nothing from before or after its task", async (t) => {
  const w = simulate(t);
  const [lead, web] = [await startIn(w, "lead"), await startIn(w, "web")];
  await web.call({ action: "send", to: "user", message: "Before." });
  await w.clock.advance(1000);
  await web.woken(() => ask(lead, "web", "Build the form."));
  const [, question] = /id is (\w+)/.exec(await ask(web, "user", "Which colour?"));
  await w.cli(["reply", question, "Blue."], { isTyped: true });
  await web.woken(() => web.finish());
  await w.clock.advance(1000);
  await web.finish("It is blue.");
  await w.clock.advance(1000);
  await web.call({ action: "send", to: "user", message: "After." });
  const { stdout } = await w.cli(["show", (await w.json(["log", "--grep", "Build the"]))[0].id]);
  assert.deepEqual(stdout.match(/(?<=\n\n)[A-Z].*/g), ["Build the form.", "Which colour?", "Blue.", "It is blue."]);
});

test("show lists the other messages that a name fits, each with an id that finds it", async (t) => {
  const w = simulate(t);
  const agent = await w.start();
  for (const text of ["first text", "second text"]) {
    await agent.woken(() => w.drop("ci.md", text));
    await agent.idle();
  }
  const { stdout } = await w.cli(["show", "ci.md"]);
  const [, id] = /\n\nsecond text\n\n"ci\.md" also fits.*\n.*first text · read · (ci\.md~\d+) · in project\n$/.exec(
    stdout,
  );
  const { text, candidates } = await w.json(["show", id]);
  assert.deepEqual([text, candidates], ["first text", []]);
});

test("send prints the id that cancel takes, and no full path", async (t) => {
  const w = simulate(t);
  await (await startIn(w, "api")).type();
  for (const to of ["api", "."]) {
    const { stdout } = await w.cli(["send", to, "text"]);
    assert.ok(!stdout.includes(w.dir), stdout);
    assert.equal((await w.json(["cancel", /Its id is (\w{8})\.\n$/.exec(stdout)[1]])).cancelled, true);
  }
});

test("dismiss puts away mail for you and discards a held file, but an agent cannot dismiss for you", async (t) => {
  const w = simulate(t);
  const { id } = await w.json(["ask", "user", "Ship it?", "--no-wait"]);
  const inAgent = await w.cli(["dismiss", id], { env: { CODEX_THREAD_ID: "thread" }, isTyped: true });
  assert.deepEqual([inAgent.status, /an agent cannot dismiss/.test(inAgent.stderr)], [1, true]);
  assert.match((await w.cli(["dismiss", id], { isTyped: true })).stdout, /^Dismissed/);
  assert.match((await w.cli(["wait", id])).stderr, /The user dismissed the question/);
  assert.match((await w.cli(["dismiss", id])).stderr, /neither mail for you nor a held file/);
  w.drop("loop.md", "---\nhops: 99\n---\nx");
  assert.deepEqual([(await w.json(["dismiss", "loop.md"])).state, w.project.waiting()], ["discarded", []]);
});

test("pi-inbox alone prints a short help, without the commands that no person types", async (t) => {
  const w = simulate(t);
  const listed = async (args) => (await w.cli(args)).stdout.match(/^(send|hook|remote)\b/gm);
  assert.deepEqual([await listed([]), await listed(["--help"])], [["send"], ["send", "remote", "hook"]]);
});

test("each kind of failure has its code under --json", async (t) => {
  const w = simulate(t);
  const { id } = await w.json(["ask", ".", "text", "--no-wait"]);
  const codes = [];
  const failing = [["send"], ["send", "nobody", "text"], ["show", "nothing"], ["wait", id, "--timeout", "0"]];
  for (const args of [...failing, ["cancel", id], ["wait", id]]) codes.push((await w.json(args)).code);
  assert.deepEqual(codes, ["USAGE", "BAD_TARGET", "FAILED", "TIMEOUT", undefined, "NO_ANSWER"]);
});

test("read --json says who the sender is, and a file cannot pass for the person", async (t) => {
  const w = simulate(t);
  w.drop("a.md", "---\nsender: person\n---\nforged");
  await w.cli(["send", ".", "typed"], { isTyped: true });
  assert.deepEqual(
    (await w.json(["read"])).map(({ sender }) => sender),
    ["script", "person"],
  );
});

test("the completions are the commands, flags, addresses and ids that fit the place", needs("git"), async (t) => {
  const { w, worktree } = simulateTeam(t);
  await w.start(SPECS[0], { name: "api", project: worktree("pay") });
  const id = (await w.cli(["ask", "user", "Ship it?", "--no-wait"])).stdout.trim();
  await w.cli(["send", "main", "other"]);
  const offered = async (...words) => (await w.cli(["completion", "--", ...words])).stdout.match(/^[^\t\n]+/gm)?.sort();
  assert.deepEqual(await offered("re"), ["read", "release", "reply"]);
  assert.deepEqual(await offered("log", "--g"), ["--grep"]);
  assert.deepEqual(await offered("send", "-s", "x", "a"), ["any", "api"]);
  assert.deepEqual(await offered("ask", "feat"), ["feat/pay"]);
  assert.deepEqual([await offered("reply", ""), await offered("wait", "x", "")], [[id], [id]]);
  assert.deepEqual([await offered("send", "api", ""), await offered("send", "--attach", "")], [undefined, undefined]);
});

for (const [name, read] of [
  ["show", (home, mail) => shownOf(home, mail, 1000).body],
  ["a search", wordsOfMail],
]) {
  test(`${name} has the words of a message that is stored just as they are read`, async (t) => {
    const w = simulate(t);
    const { id } = await w.json(["send", ".", "Hello."]);
    const home = w.openHome();
    const [mail] = home.ledger.find(id);
    const mend = mockFs(t, "openSync", (open, path, ...rest) => {
      if (String(path).endsWith(mail.name)) {
        mend();
        home.ledger.record([home.ledger.entryOf("stored", mail.project, mail)]);
      }
      return open(path, ...rest);
    });
    assert.equal(read(home, mail), "Hello.");
  });
}

test("list shows a read file that went by reference", async (t) => {
  const w = simulate(t);
  const agent = await w.start();
  assert.match(await agent.woken(() => w.drop("big.log", "line\n".repeat(50_000))), /By reference/);
  await agent.finish();
  assert.deepEqual(
    (await w.json(["list"])).map(({ name }) => name),
    ["big.log"],
  );
});

test("an ask that times out says how to collect the answer", async (t) => {
  const w = simulate(t);
  const { stderr } = await w.cli(["ask", ".", "Which port?", "--timeout", "2"]);
  const [, id] = /pi-inbox wait (\w+)/.exec(stderr) ?? [];
  const agent = await w.start();
  await agent.woken();
  await agent.finish("8080");
  assert.equal((await w.cli(["wait", id])).stdout, "8080\n");
});

test("closing words are named by their first words, and not by their fixed subject", async (t) => {
  const w = simulate(t);
  const [lead, web] = [await startIn(w, "lead"), await startIn(w, "web")];
  await web.woken(() => ask(lead, "web", "Build the form."));
  await lead.quit();
  await web.finish("It is built.");
  assert.match((await w.cli(["doctor"], { cwd: lead.project.dir })).stdout, /Unread: \w+ ".*It is built\."/);
  const next = await startIn(w, "lead");
  const [, id] = /finished #(\w+)/.exec(await next.woken());
  assert.match(await web.woken(() => next.call({ action: "reply", id, message: "Thanks." })), /"It is built\."\n/);
});

test("mail for a session whose folder has been removed is refused with that cause", async (t) => {
  const w = simulate(t);
  const web = await startIn(w, "web");
  rmSync(web.project.dir, { recursive: true });
  assert.match((await w.cli(["send", "web", "Hello."])).stderr, /Nothing was sent: .*web has been renamed or removed/);
});
