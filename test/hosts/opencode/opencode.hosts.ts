import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { until } from "../../support/wait.ts";
import { LOW, testOpencode } from "./both.ts";

const modelOf = ({ raw }) => JSON.parse(raw).model;

const start = testOpencode(1, {
  modeKey: "Tab",
  subagent: ["task", { subagent_type: "general" }],
  async rename(terminal, name) {
    await terminal.submit("hello");
    // It drops what is typed while it leaves the home screen.
    await terminal.showsAnswer();
    await terminal.submit("/rename");
    await terminal.shows(/Rename Session/);
    terminal.press("C-u");
    terminal.type(name);
    await terminal.shows(new RegExp(name));
    terminal.press("Enter");
  },
  async startServer(w, agents, env) {
    const server = w.terminal([join(agents.bin, "opencode"), "serve", "--port=0"], { env });
    await server.shows(/listening on http\S+:\d+/);
    return ["attach", /listening on (\S+)/.exec(server.screen())[1]];
  },
});

test("opencode 1: mail that comes before any prompt runs on the model of --model, and so does the next prompt", async (t) => {
  const { w, terminal } = await start(t, { args: ["--model", "mock/cheap"] });
  w.project.drop("a.md");
  await terminal.showsAnswer();
  await terminal.submit("and now");
  assert.deepEqual([modelOf(await w.request("text of a.md")), modelOf(await w.request("and now"))], ["cheap", "cheap"]);
});

test("opencode 1: low mail that /undo takes away with its prompt is offered again", async (t) => {
  const { w, agents, terminal } = await start(t);
  w.project.drop("low.md", `${LOW}by the way`);
  await terminal.submit("hello");
  await agents.assertStoredOnce("by the way");
  await terminal.showsAnswer();
  await agents.idle("opencode");
  await terminal.submit("/undo");
  await terminal.shows(/Mail is no longer.*low\.md/s);
  assert.equal((await w.cli(["again", "low.md"])).status, 0);
  await terminal.submit("once more");
  await w.request("once more");
  await agents.assertStoredOnce("by the way");
});

test("opencode 1: the summary of a /compact during a task is not taken for the task's result", async (t) => {
  const { w, terminal } = await start(t);
  const asking = w.cli(["ask", ".", "HOLD"]);
  await until(() => w.model.held.length === 1);
  await terminal.submit("/compact");
  await terminal.shows(/Compaction/);
  w.model.release();
  assert.equal((await asking).stdout, "ok\n");
});
