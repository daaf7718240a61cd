import assert from "node:assert/strict";
import { rmSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { callPrompt } from "../../support/model.ts";
import { startParent } from "../../support/parent.ts";
import { childrenOf } from "../../support/processes.ts";
import { commitAll, write } from "../../support/scratch.ts";
import { until } from "../../support/wait.ts";
import { CLI, world } from "../../support/world.ts";

const TOP = `${process.env.SYSTEM_NODE ?? process.execPath} ${CLI} top`;
const askUser = (message) => ({ action: "ask", to: "user", message });

test("top shows the team in 80 columns, and its keys read, reply, dismiss, release and send", async (t) => {
  const w = await world(t);
  commitAll(w.project.dir);
  const pi = await w.pi({ args: ["--name", "api"] });
  const answer = await pi.startCall("inbox", askUser("May I drop the orders table?\nIt has 3 rows. \x1b]0;title\x07"));
  const top = w.terminal(["sh", "-c", TOP], { columns: 80, rows: 24, project: w.newProject("elsewhere") });
  await top.shows(/▸ api asks +\w+ +May I drop the orders table\?.*api +pi +main +waits for you.*r reply/s);
  top.press("Enter");
  await top.shows(/It has 3 rows\./);
  top.press("r");
  top.type("Yes, q ad all.");
  top.press(...Array(6).fill("Left"), "n");
  await top.shows(/Reply to api: Yes, q and all\./);
  top.press("Enter");
  assert.match((await answer()).text, /^\[inbox\] person user answers .*\nYes, q and all\.\n/);
  await top.shows(/Nothing waits for you.*api asks user +answered +May I drop the orders table\?/s);

  await w.cli(["send", "user", "The build is green."]);
  w.project.drop("loop.md", "---\nhops: 99\n---\nlet me through");
  await top.shows(/held in project +\w+ +loop\.md.*pi-inbox +\w+ +The build is green/s);
  top.press("End", "d");
  await top.shows(/^ For you \(1\)\n.*Marked as read/s);
  top.press("Down");
  await top.shows(/▸ held in project/);
  top.press("a");
  await w.request("let me through");
  await top.shows(/Nothing waits for you/);
  top.press("Down");
  await top.shows(/▸ api +pi/);
  top.press("s");
  top.type("Carry on.");
  top.press("Enter");
  assert.match((await w.request("Carry on.")).last, /^\[inbox\] person user #/);

  top.resize(44, 12);
  await top.shows(/^ For you .*Sessions.*Traffic.*q quit\n$/s);
  assert.notEqual(top.title().trim(), "title");
});

test("a paste keeps its lines and presses no key, marked or not, and Ctrl+G opens the editor", async (t) => {
  const w = await world(t);
  const asking = w.cli(["ask", "user", "What now?"]);
  const editor = write(join(w.home, "my editor"), 'echo "Editing"; read line; printf "\\n%s\\n" "$line" >> "$1"');
  const top = w.terminal(["sh", "-c", TOP], { env: { EDITOR: `sh '${editor}'` } });
  await top.shows(/▸ pi-inbox asks/);
  top.press("r");
  await top.shows(/Reply to pi-inbox:/);
  top.paste("one\nq two\n", { isMarked: true });
  await top.shows(/: one\n q two\n/);
  top.paste("d three\nq four", { isMarked: false });
  await top.shows(/ d three\n q four\n/);
  top.press("C-g");
  await top.shows(/^Editing/);
  top.press("f", "i", "v", "e", "Enter");
  await top.shows(/ q four\n five\n/);
  top.press("Enter");
  assert.equal((await asking).stdout, "one\nq two\nd three\nq four\nfive\n");
});

test("every character of a question in Japanese, Korean and emoji is on the screen, and columns line up", async (t) => {
  const w = await world(t);
  const text = "データベースのテーブルをドロップしてもいいですか・한글🔍e\u0301👍🏽".repeat(6);
  for (const from of ["サーバー", "cafe\u0301", "ci"]) await w.cli(["send", "user", text, "--from", from]);
  const top = w.terminal(["sh", "-c", TOP], { columns: 80, rows: 24 });
  await top.shows(/3 notices/);
  // An accent takes no cell, and each of the four katakana takes two.
  const lines = top.screen().split("\n").slice(1, 4);
  const starts = [lines[0].indexOf("デ"), lines[1].indexOf("デ") - 1, lines[2].indexOf("デ") + 4];
  assert.equal(new Set(starts).size, 1, top.screen());
  top.press("Enter");
  await top.shows(/esc back/);
  assert.ok(top.screen().replace(/\s/g, "").includes(text), top.screen());
});

test("when the selected held file goes away, a key releases no other, and one key releases a whole backlog", async (t) => {
  const w = await world(t);
  for (const [index, name] of ["a.md", "b.md", "c.md"].entries()) utimesSync(w.project.drop(name), 1, 1 + index);
  const top = w.terminal(["sh", "-c", TOP], { columns: 80, rows: 24 });
  await top.shows(/▸ held in project +\w+ +a\.md.*b allow all 3/s);
  rmSync(join(w.project.inbox, "a.md"));
  await until(() => !top.screen().includes("a.md"));
  top.press("a", "Down");
  await top.shows(/▸ held in project +\w+ +b\.md.*c\.md.*b allow all 2/s);
  top.press("b");
  await top.shows(/Nothing waits for you.*Released b\.md, c\.md/s);
});

for (const [ending, end] of Object.entries({
  q: (top) => top.press("q"),
  "Ctrl+C": (top) => top.press("C-c"),
  SIGTERM: (top) => process.kill(childrenOf(top.pid)[0], "SIGTERM"),
})) {
  test(`top gives the terminal back after ${ending}`, async (t) => {
    const w = await world(t);
    const top = w.terminal(["sh", "-c", `echo before; ${TOP}; stty -a | grep -o -- '-*icanon'; sleep 60`]);
    await top.shows(/For you/);
    end(top);
    await top.shows(/^before\nicanon\n\s*$/);
  });
}

test("a child asks the person, who answers in /inbox, and its parent's model hears nothing of that", async (t) => {
  const w = await world(t);
  const { pi, create } = await startParent(w);
  await create({ label: "tests", prompt: callPrompt(["inbox", askUser("Which database?")]) });
  await pi.notice(/For you, in \/inbox: tests asks · Which database\?/);
  const [, id] = /for you (\w+)/.exec(await pi.command("/inbox status"));
  await pi.command(`/inbox reply ${id} SQLite.`);
  assert.equal((await w.request("SQLite.")).role, "tool");
  await w.request("finished");
  assert.equal(w.timesStored("SQLite."), 0);
});

test("/inbox lists what is for the person and what this session has asked, and answers and takes back", async (t) => {
  const w = await world(t);
  const pi = await w.tui({ columns: 80 });
  const far = w.newProject("far");
  await pi.submit(callPrompt(["inbox", { action: "ask", to: far.dir, message: "Anyone there?" }]));
  const asked = w.cli(["ask", "user", "Ship it?", "--from", "deploy"]);
  await pi.shows(/For you, in \/inbox: deploy asks.*asked far/s);
  await pi.submit("/inbox");
  await pi.shows(/→ for you deploy asks · Ship it\?.*asked +far · Anyone there\?/s);
  pi.press("Enter");
  await pi.shows(/1\. Reply/);
  pi.press("Enter");
  await pi.shows(/Reply to deploy/);
  pi.type("Go.");
  pi.press("Enter");
  assert.equal((await asked).stdout, "Go.\n");
  await pi.submit("/inbox");
  await pi.shows(/→ asked +far/);
  pi.press("Enter");
  await pi.shows(/Take this question back/);
  pi.press("Enter");
  await pi.shows(/Taken back/);
  assert.deepEqual(far.waiting(), []);
});

test("in a pipe top prints once, and a reply is the person's in a terminal, but not from a script there", async (t) => {
  const w = await world(t);
  const ask = async (question) => {
    const asked = w.cli(["ask", "user", question, "--from", "deploy"]);
    await until(async () =>
      new RegExp(`For you\n +deploy asks +\\w+ +${question.slice(0, -1)}`).test((await w.cli(["top"])).stdout),
    );
    return { asked, id: JSON.parse((await w.cli(["list", "user", "--json"])).stdout)[0].id };
  };
  const typed = await ask("Ship it?");
  w.terminal([process.execPath, CLI, "reply", typed.id, "Go."]);
  assert.deepEqual(await typed.asked, { status: 0, stdout: "Go.\n", stderr: "" });

  const scripted = await ask("Again?");
  const command = `${process.execPath} ${CLI}`;
  w.terminal(["sh", "-c", `${command} send . Deploy. && ${command} reply ${scripted.id} Go.; sleep 60`]);
  assert.match((await scripted.asked).stderr, /This answer is from pi-inbox\. The user did not type it\./);
  assert.match((await w.cli(["read"])).stdout, /^\[inbox\] script pi-inbox #\w+\nDeploy\./);
});
