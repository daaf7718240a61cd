// The inbox tool in a real pi.

import assert from "node:assert/strict";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { callPrompt } from "../support/model.ts";
import { isQuestion, pair, reply } from "../support/pair.ts";
import { Project, visibleIn } from "../support/scratch.ts";
import { until } from "../support/wait.ts";
import { world } from "../support/world.ts";

test("ask returns another pi's reply as its result, prose comes as mail, and list and /inbox log follow", async (t) => {
  const { w, api, planner, reviewer } = await pair(t);
  const ask = async (more) => (await planner.call("inbox", { action: "ask", to: "reviewer", ...more })).text;
  w.model.script = (request) => isQuestion(request) && reply("forty-two");
  assert.match(
    await ask({ message: "How many?" }),
    /^\[inbox\] agent reviewer answers #\w{8} "How many\?"\nforty-two\n/,
  );
  await w.flush();
  assert.deepEqual([w.timesStored("forty-two"), w.project.read().length, api.read().length], [1, 1, 1]);

  await reviewer.command("/inbox pause");
  await ask({ subject: "Later", message: "?", timeoutSeconds: 0 });
  assert.match(
    await planner.command("/inbox log"),
    /^\d+s ago · planner asks reviewer · How many\? · answered · \S+\n {2}↳ \d+s ago · reviewer → planner · forty-two · read · \S+\n.*^\d+s ago · planner asks reviewer · Later · waiting[^\n]*\n?$/ms,
  );
  const unanswered = JSON.parse(await planner.command("/inbox log --unanswered --json"));
  assert.deepEqual(
    unanswered.map(({ subject, state, from, to }) => [subject, state, from, to]),
    [["Later", "waiting", "planner", "reviewer"]],
  );
  w.model.script = (request) => isQuestion(request) && { text: "It has three fields." };
  await reviewer.command("/inbox resume");
  assert.match((await w.request("reviewer finished #")).last, /^It has three fields\.$/m);

  await reviewer.send("set_session_name", { name: "auditor" });
  await w.busy(reviewer);
  await until(async () => /auditor \(id \w+, working/.test((await planner.call("inbox", { action: "list" })).text));
  assert.equal((await planner.call("inbox", { action: "send", to: "reveiwer", message: "x" })).isError, true);
  await reviewer.kill();
  assert.match((await planner.call("inbox", { action: "list" })).text, /No other session is running/);
  await planner.quit();
  assert.deepEqual(visibleIn(join(w.stateDir, "peers")), []);
});

test("Esc ends an ask, and the late answer arrives as mail", async (t) => {
  const w = await world(t);
  const pi = await w.pi();
  const result = await pi.startCall("inbox", { action: "ask", to: "user", message: "?", timeoutSeconds: 600 });
  const name = await until(() => new Project(join(w.stateDir, "user")).waiting()[0]);
  await pi.send("abort");
  assert.match((await result()).text, /Stopped waiting\./);
  await pi.command("/inbox resume");
  w.project.drop("answer.md", `---\nin-reply-to: ${name.replace(".md", "")}\n---\nlate answer`);
  assert.equal((await w.request("late answer")).role, "user");
  assert.equal(w.timesStored("late answer"), 1);
});

test("an answer whose result was never stored is delivered after a crash", async (t) => {
  const w = await world(t);
  const api = w.newProject("api");
  await w.pi({ project: api });
  const crash = `export default (pi) => { pi.on("tool_result", () => process.kill(process.pid, "SIGKILL")); };`;
  const killer = w.extension("killer", crash);
  const planner = await w.pi();
  w.model.script = (request) => isQuestion(request) && reply("forty-two");
  await planner.prompt(callPrompt(["inbox", { action: "ask", to: "api", message: "?" }]));
  await planner.exited;
  assert.deepEqual([w.project.claims().length, w.timesStored("forty-two")], [1, 0]);
  rmSync(killer);
  await w.pi();
  await w.flush();
  assert.equal(w.timesStored("forty-two"), 1);
});

test("codemode cannot call the tool, whose answer would be stored twice", async (t) => {
  const w = await world(t);
  const pi = await w.pi({ args: ["--tools", "+codemode"] });
  const { text } = await pi.call("codemode", { code: 'return await tools.inbox({ action: "list" })' });
  assert.doesNotMatch(text, /You: /);
  assert.match((await pi.call("inbox", { action: "list" })).text, /^You: /);
});
