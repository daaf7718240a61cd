import assert from "node:assert/strict";
import { test } from "node:test";
import { jsonOf } from "../../support/pair.ts";
import { until } from "../../support/wait.ts";
import { world } from "../../support/world.ts";

test("after Esc, five waiting files stay out of the editor and the agent stays stopped", async (t) => {
  const w = await world(t, { settings: { sweepSeconds: 0.1 } });
  const pi = await w.tui();
  await w.busy(pi);
  const names = ["1.md", "2.md", "3.md", "4.md", "5.md"];
  for (const name of names) w.project.drop(name);
  await pi.shows(/📬 5 waiting/);
  pi.press("Escape");
  await pi.shows(/📬 5 waiting · paused until your next prompt/);
  await pi.submit("/reload");
  await pi.shows(/Reloaded.*📬 5 waiting · paused/s);
  assert.deepEqual([pi.editor(), w.model.requests.length, w.project.waiting()], ["", 1, names]);
  await pi.submit("carry on");
  await until(() => w.project.read().length === 5);
  assert.equal(w.model.requests[1].last, "carry on");
  assert.deepEqual(
    names.map((name) => w.timesStored(`text of ${name}`)),
    [1, 1, 1, 1, 1],
  );
});

test("Esc while pi waits to retry a failed request pauses too, ends the question, and asks for no new try", async (t) => {
  const w = await world(t, { piSettings: { retry: { enabled: true, baseDelayMs: 60_000 } } });
  w.model.script = ({ last }) => !/flush|a\.md/.test(last) && { status: 503 };
  const pi = await w.tui({ args: ["--name", "api"] });
  const asking = w.cli(["ask", "api", "?"]);
  await pi.shows(/Retrying/);
  w.project.drop("a.md");
  await pi.shows(/1 waiting/);
  pi.press("Escape");
  await pi.shows(/paused until your next prompt/);
  assert.match((await asking).stderr, /The user stopped its run/);
  assert.deepEqual(w.project.waiting(), ["a.md"]);
  await pi.submit("/inbox resume");
  await w.flush();
  assert.equal(w.timesStored("Go on with"), 0);
});

test('pi "prompt" with mail waiting answers the prompts first, then the mail', async (t) => {
  const w = await world(t);
  w.project.drop("a.md");
  await w.tui({ args: ["first prompt", "second prompt"] });
  await w.request("a.md");
  assert.deepEqual(
    w.model.requests.map(({ last }) => last.split("\n")[0]),
    ["first prompt", "second prompt", "[inbox] a.md"],
  );
});

test("long mail shows its first lines, the rest on the expand key, and no escapes", async (t) => {
  const w = await world(t);
  const pi = await w.tui({ columns: 60, rows: 120 });
  const lines = Array.from({ length: 9 }, (_, index) => `line ${index + 3}`);
  const body = ["\x1b]0;HIJACKED\x07[link](hidden) *star* `tick`", "```", ...lines].join("\n");
  await pi.submit("HOLD");
  await until(() => w.model.held.length === 1);
  w.project.drop("idle.md", body);
  w.model.release();
  // The fifth line is our note that the escapes were left out.
  await pi.shows(/📬 idle\.md · \[link\]\(hidden\) \*star\* `tick`.*│ ```\s.*line 7\s.*│ … 5 more lines \(ctrl\+o\)/s);

  w.model.script = ({ last }) =>
    last === "work" && w.model.hold().then(() => ({ calls: [["bash", { command: "true" }]] }));
  await pi.submit("work");
  await until(() => w.model.held.length === 1);
  w.project.drop("mid-run.md", `---\npriority: urgent\nfrom: 计划 🎉\n---\n${body}`);
  await pi.shows(/1 waiting/);
  w.model.release();
  await pi.shows(/📬 计划 🎉 · /);

  w.project.drop("diff.md", "---\nsubject: Diff\n---\none\ntwo\nthree\nfour\nfive\n```js\nlet a;\n```");
  // A preview does not end with the start of a block of code.
  await pi.shows(/│ five *\n *│ … 3 more lines \(ctrl\+o\)/);
  assert.doesNotMatch(pi.screen(), /line 11|\[delivery|\[inbox\]/);
  pi.press("C-o");
  await pi.shows(/idle\.md.*line 11.*mid-run\.md.*line 11/s);
  assert.doesNotMatch(pi.title(), /HIJACKED/);
});

test("/compact and /new while the agent is busy cause no pause", async (t) => {
  const w = await world(t);
  const pi = await w.tui({ args: ["something to compact"] });
  await pi.showsAnswer();
  for (const command of ["compact", "new"]) {
    await w.busy(pi);
    w.project.drop(`${command}.md`);
    await pi.shows(/1 waiting/);
    await pi.submit(`/${command}`);
    await until(() => w.project.read().includes(`${command}.md`));
    assert.equal(w.timesStored(`text of ${command}.md`), 1);
    await until(async () => (await jsonOf(w.cli(["peers", "--json"])))[0].state === "idle");
  }
});
