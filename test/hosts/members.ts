// What holds for every agent outside pi. Each has a test file that calls this, so that they run side by side.
import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { withAgents } from "../support/agents.ts";
import { callPrompt } from "../support/model.ts";
import { write } from "../support/scratch.ts";
import { sleep, until } from "../support/wait.ts";

const WAIT = "until [ -e go ]; do sleep 0.1; done";
export const URGENT = "---\npriority: urgent\n---\n";

/** `install` may put another version of the program in place before `setup` runs, and `before` runs after it. */
export async function started(t, program, { install, before, ...options } = {}) {
  const { w, agents } = await withAgents(t, { settings: { sweepSeconds: 1, ...options.settings } });
  install?.(agents);
  await agents.setUp(program);
  if (program === "codex") agents.allowCodexTool();
  await before?.(w, agents);
  const terminal = await agents[program](options);
  const peer = await agents.idle(program === "claude" ? "claude-code" : program);
  return { w, agents, terminal, peer };
}

export function testMember(program, kind, ways) {
  const { headless, resume, newConversation, quit, install, label = program } = ways;
  const {
    stop = (terminal) => terminal.press("Escape"),
    rename = (terminal, name) => terminal.submit(`/rename ${name}`),
  } = ways;
  test(`${label}: a file wakes it, a draft survives, and while it is busy mail stays in the folder`, async (t) => {
    const { w, agents, terminal } = await started(t, program, { install });
    terminal.type("half a thought");
    await terminal.shows(/half a thought/);
    w.project.drop("first.md", "first HOLD");
    await until(() => w.model.held.length === 1);
    w.project.drop("second.md");
    await until(async () => (await agents.peers())[0].busy);
    assert.deepEqual(w.project.waiting(), ["second.md"]);
    w.model.release();
    await agents.assertStoredOnce("first HOLD", "text of second.md");
    await terminal.shows(/half a thought/);
  });

  test(`${label}: urgent mail enters a run, and low mail goes with a typed prompt`, async (t) => {
    const { w, agents, terminal } = await started(t, program, { install });
    w.project.drop("low.md", "---\npriority: low\n---\nby the way");
    await terminal.submit(callPrompt(["bash", { command: WAIT }]));
    assert.equal((await w.request("until [ -e go ]")).last.includes("by the way"), !ways.isSteered);
    // One batch is in flight at a time.
    await until(() => ways.isSteered || w.project.read().includes("low.md"));
    w.project.drop("urgent.md", `${URGENT}stop that`);
    w.project.drop("plain.md");
    // One that is steered moves its command to the background.
    if (!ways.isSteered) await w.run(["sh", "-c", "sleep 0.1; : >go"]);
    const request = await w.request("stop that");
    write(join(w.project.dir, "go"), "");
    assert.deepEqual([request.role, request.last.includes("plain.md")], ["tool", false]);
    await agents.assertStoredOnce("by the way", "stop that", "text of plain.md");
  });

  test(`${label}: a batch stays within what it passes on whole`, async (t) => {
    const { w, agents } = await started(t, program, { install });
    const texts = Array.from({ length: 12 }, (_, index) => `<${index}> ${"字 ".repeat(1500)}</${index}>`);
    for (const [index, text] of texts.entries()) w.project.drop(`${index}.md`, text);
    await agents.assertStoredOnce(...texts);
    await until(() => texts.every((text) => w.model.about(text).length === 1));
  });

  test(`${label}: after Esc, mail waits for the next prompt`, async (t) => {
    const { w, agents, terminal } = await started(t, program, { install });
    w.project.drop("first.md", "first HOLD");
    await until(() => w.model.held.length === 1);
    w.project.drop("second.md");
    await stop(terminal);
    await until(async () => /until your next prompt/.test((await agents.peers())[0].blocked));
    assert.deepEqual(w.project.waiting(), ["second.md"]);
    // The unanswered prompt is part of the next request.
    w.model.script = () => ({ text: "ok" });
    await terminal.submit("go on");
    await agents.assertStoredOnce("first HOLD", "text of second.md");
  });

  test(`${label}: mail goes on through a new conversation, quit and resume, and no process of ours stays`, async (t) => {
    const { w, agents, terminal, peer } = await started(t, program, { install });
    await w.flush();
    await agents.idle(kind);
    await terminal.submit(newConversation);
    await until(async () => !(await agents.peers()).some(({ id }) => id === peer.id));
    w.project.drop("after-new.md");
    if (program === "codex") await terminal.submit("hello again");
    await agents.assertStoredOnce("text of after-new.md");
    await agents.idle(kind);
    await terminal.submit(quit);
    await until(() => agents.ourProcesses().length === 0);
    assert.deepEqual(await agents.peers(), []);
    w.project.drop("after-quit.md");
    // On a busy machine, a Codex that is resumed this soon can exit before its first screen.
    await agents[program]({ args: resume }).catch(() => sleep(3000).then(() => agents[program]({ args: resume })));
    await agents.assertStoredOnce("text of after-new.md", "text of after-quit.md");
  });

  test(`${label}: it replies, asks and has its closing words passed on, under a name that outlasts the conversation`, async (t) => {
    const { w, agents, terminal } = await started(t, program, { install });
    await rename(terminal, "reviewer");
    await until(async () => (await agents.peers())[0].name === "reviewer");
    assert.equal((await agents.peers())[0].agent, kind);
    const ask = async (text) => JSON.parse((await w.cli(["ask", "reviewer", text, "--json"], { cwd: w.home })).stdout);
    const replied = await ask(callPrompt(["inbox", { action: "reply", message: "by tool" }]));
    assert.deepEqual([replied.answer, replied.from, replied.outcome], ["by tool", "reviewer", undefined]);
    const finished = await ask("no reply");
    assert.deepEqual([finished.answer, finished.outcome], ["ok", "finished"]);

    await w.pi({ project: w.newProject("api"), args: ["--name", "api"] });
    w.model.script = ({ agent }) => agent === "pi" && { text: "forty-two" };
    await terminal.submit(callPrompt(["inbox", { action: "ask", to: "api", message: "how many?" }]));
    assert.equal((await w.request("forty-two")).role, "tool");
    await agents.assertStoredOnce("forty-two");

    const { id } = await agents.idle(kind);
    await terminal.submit(newConversation);
    await until(() => !agents.running(kind, (peer) => peer.id === id));
    if (program === "codex") await terminal.submit("hello again");
    await until(() => agents.running(kind, ({ name }) => name === "reviewer"));
  });

  test(`${label}: a prompt that is typed during a task keeps its answer private, and the asker gets the result`, async (t) => {
    const { w, terminal } = await started(t, program, { install });
    w.model.script = ({ last }) =>
      /has ended/.test(last) ? { text: "the result" } : /psst/.test(last) && { text: "private" };
    const asking = w.cli(["ask", ".", "HOLD"]);
    await until(() => w.model.held.length === 1);
    await terminal.submit("psst");
    await terminal.shows(/psst/);
    await sleep(1000);
    w.model.release();
    await w.request("psst");
    // An agent that keeps the prompt to itself until the task's run has ended needs no further run.
    assert.match((await asking).stdout, /^(the result|ok)\n$/);
  });

  test(`${label}: chatter with a pi stops at maxHops`, async (t) => {
    const { w } = await started(t, program, { install, settings: { maxHops: 4 } });
    const api = w.newProject("api");
    await w.pi({ project: api });
    const thank = (to) => ({ calls: [["inbox", { action: "send", to, message: "thanks" }]] });
    w.model.script = ({ agent, role }) => role === "user" && thank(agent === "pi" ? w.project.dir : api.dir);
    w.project.drop("start.md");
    await w.request("passed 4 hops");
    assert.match((await w.cli(["list", api.dir])).stdout, /held.*may be a loop/);
  });

  test(`${label}: a headless run takes nothing, and prints only its answer`, async (t) => {
    const { w, agents, terminal } = await started(t, program, { install });
    await terminal.submit(quit);
    await until(() => agents.ourProcesses().length === 0);
    w.project.drop("a.md", `${URGENT}not for you`);
    const prompt = callPrompt(["bash", { command: "sleep 2" }]);
    const { status, stdout } = await w.run([join(agents.bin, program), ...headless, prompt]);
    assert.deepEqual(
      [status, stdout.trim(), w.project.waiting(), w.model.about("not for you")],
      [0, "ok", ["a.md"], []],
    );
    await until(() => agents.ourProcesses().length === 0);
  });

  test(`${label}: through kill -9 at any moment, it and a pi finish each other's claims`, async (t) => {
    const { w, agents, peer } = await started(t, program, { install });
    const texts = [];
    const drop = () => w.project.drop(`${texts.length}.md`, texts[texts.push(`<message ${texts.length}>`) - 1]);
    let pid = peer.owner.pid;
    for (const afterMs of [0, 30, 150]) {
      if (program === "codex") pid = agents.codexServer();
      drop();
      await until(() => w.project.waiting().length === 0);
      await sleep(afterMs);
      process.kill(pid, "SIGKILL");
      agents.closeTerminals();
      await until(() => agents.ourProcesses().length === 0);
      w.killAt(afterMs === 30 ? "context" : "message_end");
      drop();
      await w.spawnPi().exited;
      w.extension("killer", "export default () => {};");
      assert.ok(w.project.claims().length > 0);
      await agents[program]();
      await agents.assertStoredOnce(...texts);
      pid = (await agents.idle(kind)).owner.pid;
    }
  });
}
