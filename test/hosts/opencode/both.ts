// What holds for both major versions of opencode. Each has a test file that calls this, so that they run side by side.
import assert from "node:assert/strict";
import { readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { callPrompt } from "../../support/model.ts";
import { write } from "../../support/scratch.ts";
import { until } from "../../support/wait.ts";
import { started, testMember, URGENT } from "../members.ts";

export const LOW = "---\npriority: low\n---\n";
export const WAIT = "until [ -e go ]; do sleep 0.1; done";

async function stop(terminal) {
  await terminal.pressUntil("Escape", (screen) => screen.includes("again to interrupt"));
  terminal.press("Escape");
}

/** Drops a file, and checks that these terminals leave it in the folder. */
async function assertWaits(w, terminals, name, text) {
  w.project.drop(name, text);
  // A terminal that tells of the held file has seen the earlier one too.
  const held = w.project.drop("loop.md", "---\nhops: 99\n---\nagain");
  for (const terminal of terminals) await terminal.shows(/Holding loop\.md/);
  rmSync(held);
  assert.deepEqual(w.project.waiting(), [name]);
}

/** `startServer` starts a server with these variables, and returns the arguments of a terminal that uses it. */
export function testOpencode(major, { modeKey, subagent, rename, startServer }) {
  const label = `opencode ${major}`;
  const install = (agents) => agents.installOpencode(major);
  const start = (t, options) => started(t, "opencode", { install, ...options });
  const startAttached = (t, env) => {
    const args = [];
    return start(t, { args, before: async (w, agents) => args.push(...(await startServer(w, agents, env))) });
  };
  const ways = { headless: ["run"], resume: ["--continue"], newConversation: "/new", quit: "/exit" };
  testMember("opencode", "opencode", { ...ways, label, install, stop, rename });

  test(`${label}: a wake keeps Plan mode, even one just chosen, and does not make an /undo final`, async (t) => {
    const { w, agents, terminal } = await start(t);
    const isPlan = async (name, mode) => {
      await agents.idle("opencode");
      terminal.press(modeKey);
      await terminal.shows(new RegExp(`┃ +${mode} ·`));
      w.project.drop(name);
      const { last } = await w.request(name);
      await agents.assertStoredOnce(`text of ${name}`);
      await terminal.shows(new RegExp(`text of ${name}.*^ *ok *$`, "ms"));
      return /plan mode (is )?active|You are in Plan mode/i.test(last);
    };
    assert.deepEqual(
      [await isPlan("a.md", "Plan"), await isPlan("b.md", "Build"), await isPlan("c.md", "Plan")],
      [true, false, true],
    );
    await agents.idle("opencode");
    await terminal.submit("/undo");
    await terminal.shows(/Mail is no longer.*c\.md/s);
    assert.equal((await agents.peers())[0].state, "paused");
    await assertWaits(w, [terminal], "d.md");
    await terminal.shows(/1 message reverted/);
  });

  test(`${label}: a wake runs on the model that has just been chosen, and leaves it chosen`, async (t) => {
    const { w, agents, terminal } = await start(t);
    const pick = async (dialog, item) => {
      await terminal.shows(dialog);
      terminal.type(item);
      await terminal.shows(new RegExp(`${dialog.source}.*\\n.*\\n.* ${item} *\\n`));
      terminal.press("Enter");
    };
    await w.flush();
    await terminal.showsAnswer();
    await agents.idle("opencode");
    await terminal.submit("/models");
    await pick(/Select model/, "cheap");
    await pick(/Select variant/, "low");
    await terminal.shows(/┃ +Build · cheap mock · low/);
    w.project.drop("a.md");
    await agents.assertStoredOnce("text of a.md");
    await terminal.shows(/text of a\.md.*^ *ok *$/ms);
    await terminal.submit("and now");
    for (const text of ["text of a.md", "and now"]) {
      const { model, reasoning_effort } = JSON.parse((await w.request(text)).raw);
      assert.deepEqual([model, reasoning_effort], ["cheap", "low"], `"${text}" ran on ${model}:\n${terminal.screen()}`);
    }
  });

  test(`${label}: a sub-agent takes nothing, a permission needs you, and a refusal pauses`, async (t) => {
    const before = (w) => write(join(w.project.dir, "opencode.json"), '{"permission":{"bash":{"rm *":"ask"}}}');
    const { w, agents, terminal } = await start(t, { before });
    const [tool, input] = subagent;
    const prompt = `inner\n${callPrompt(["bash", { command: WAIT }])}`;
    await terminal.submit(callPrompt([tool, { description: "Wait", prompt, ...input }]));
    await w.request("inner\nCALL");
    await assertWaits(w, [terminal], "urgent.md", `${URGENT}stop that`);
    write(join(w.project.dir, "go"), "");
    const { text, role } = await w.request("stop that");
    assert.deepEqual([text.includes(`"${tool}"`), role], [true, "tool"]);
    await agents.assertStoredOnce("stop that");

    await agents.idle("opencode");
    await terminal.submit(callPrompt(["bash", { command: "rm go" }]));
    await until(async () => (await agents.peers())[0].state === "needs you");
    w.project.drop("a.md");
    terminal.press("Escape");
    await until(async () => (await agents.peers())[0].state === "paused");
    assert.deepEqual(w.project.waiting(), ["a.md"]);
  });

  test(`${label}: a long answer arrives whole, and a command in its shell acts for it`, async (t) => {
    const { w, agents, terminal } = await start(t);
    await w.pi({ project: w.newProject("api") });
    w.model.script = ({ agent }) => agent === "pi" && { text: `${"x\n".repeat(3000)}the end` };
    await terminal.submit(callPrompt(["inbox", { action: "ask", to: "api", message: "?" }]));
    assert.equal((await w.request("the end")).role, "tool");
    await agents.assertStoredOnce("the end");
    await agents.idle("opencode");
    await terminal.submit(callPrompt(["bash", { command: "pi-inbox send api from-shell" }]));
    assert.match((await until(() => w.model.about("\nfrom-shell")[0])).last, /^\[inbox\] agent project #/);
  });

  test(`${label}: attached to a server, mail goes on after Esc and a prompt`, async (t) => {
    const { w, agents, terminal } = await startAttached(t);
    w.project.drop("first.md", "first HOLD");
    await until(() => w.model.held.length === 1);
    await stop(terminal);
    await until(() => agents.running("opencode", ({ state }) => state === "paused"));
    w.project.drop("second.md");
    w.model.script = () => ({ text: "ok" });
    await terminal.submit("go on");
    await agents.assertStoredOnce("first HOLD", "text of second.md");
  });

  test(`${label}: attached to a server, it has the tool`, async (t) => {
    const { w } = await startAttached(t);
    const question = callPrompt(["inbox", { action: "reply", message: "by tool" }]);
    const { answer, outcome } = JSON.parse((await w.cli(["ask", ".", question, "--json"])).stdout);
    assert.deepEqual([answer, outcome], ["by tool", undefined]);
  });

  // The channel is compiled in. A terminal is as ignorant of a name that only its server has been given.
  test(`${label}: a database that is called after its channel has the receipts`, async (t) => {
    const { w, agents } = await startAttached(t, { OPENCODE_DB: "opencode-stable.db" });
    for (const name of ["a.md", "b.md"]) {
      w.project.drop(name);
      await agents.assertStoredOnce(`text of ${name}`);
    }
    assert.ok(readdirSync(join(w.home, ".local/share/opencode")).includes("opencode-stable.db"));
  });

  test(`${label}: while one window works in a conversation, mail waits in another that shows it`, async (t) => {
    const { w, agents, terminal } = await start(t);
    // The second window is open before the conversation begins, so it cannot have read of that at its start.
    const second = await agents.opencode();
    await until(async () => (await agents.peers()).length === 2);
    await terminal.submit("hello");
    await terminal.showsAnswer();
    await until(() => agents.running("opencode", ({ busy, owner }) => !busy && owner.pid === terminal.pid));
    await second.submit("/sessions");
    await second.shows(/Sessions.*title/s);
    second.press("Enter");
    await second.showsAnswer();
    await w.busy(terminal);
    await until(() => agents.running("opencode", ({ busy, owner }) => busy && owner.pid === terminal.pid));
    await assertWaits(w, [terminal, second], "a.md");
    w.model.release();
    await agents.assertStoredOnce("text of a.md");
  });

  test(`${label}: kill -9 of its helper ends a question that is open`, async (t) => {
    const { w, agents, terminal } = await start(t);
    const asked = w.cli(["ask", ".", "Ready? HOLD", "--json"]);
    await until(() => w.model.held.length === 1 && w.project.read().length === 1);
    process.kill(agents.running("opencode", () => true).helper.pid, "SIGKILL");
    assert.equal(JSON.parse((await asked).stdout).outcome, "failed");
    await terminal.shows(/The mailbox has stopped/);
  });

  return start;
}
