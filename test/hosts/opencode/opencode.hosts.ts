import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { callPrompt } from "../../support/model.ts";
import { write } from "../../support/scratch.ts";
import { sleep, until } from "../../support/wait.ts";
import { started, testMember, URGENT } from "../members.ts";

testMember("opencode", "opencode", {
  headless: ["run"],
  resume: ["--continue"],
  newConversation: "/new",
  quit: "/exit",
  async stop(terminal) {
    await terminal.pressUntil("Escape", (screen) => screen.includes("again to interrupt"));
    terminal.press("Escape");
  },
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
});

test("opencode: a wake keeps Plan mode, even one just chosen, and does not make an /undo final", async (t) => {
  const { w, agents, terminal } = await started(t, "opencode");
  const isPlan = async (name, mode) => {
    await agents.idle("opencode");
    terminal.press("Tab");
    await terminal.shows(new RegExp(`┃ +${mode} ·`));
    w.project.drop(name);
    return /plan mode (is )?active/i.test((await w.request(name)).last);
  };
  assert.deepEqual(
    [await isPlan("a.md", "Plan"), await isPlan("b.md", "Build"), await isPlan("c.md", "Plan")],
    [true, false, true],
  );
  await agents.assertStoredOnce("text of c.md");
  await agents.idle("opencode");
  await terminal.submit("/undo");
  await until(async () => (await agents.peers())[0].state === "paused");
  w.project.drop("d.md");
  await sleep(1000);
  assert.deepEqual(w.project.waiting(), ["d.md"]);
});

test("opencode: a sub-agent takes nothing, a permission needs you, and a refusal pauses", async (t) => {
  const before = (w) => write(join(w.project.dir, "opencode.json"), '{"permission":{"bash":{"rm *":"ask"}}}');
  const { w, agents, terminal } = await started(t, "opencode", { before });
  const prompt = `inner\n${callPrompt(["bash", { command: "until [ -e go ]; do sleep 0.1; done" }])}`;
  await terminal.submit(callPrompt(["task", { description: "Wait", prompt, subagent_type: "general" }]));
  await w.request("inner\nCALL");
  w.project.drop("urgent.md", `${URGENT}stop that`);
  await w.run(["sh", "-c", "sleep 0.3; : >go"]);
  assert.ok((await w.request("stop that")).tools.includes("task"));
  await agents.assertStoredOnce("stop that");

  await agents.idle("opencode");
  await terminal.submit(callPrompt(["bash", { command: "rm go" }]));
  await until(async () => (await agents.peers())[0].state === "needs you");
  w.project.drop("a.md");
  terminal.press("Escape");
  await until(async () => (await agents.peers())[0].state === "paused");
  assert.deepEqual(w.project.waiting(), ["a.md"]);
});

test("opencode: a long answer arrives whole, and a command in its shell acts for it", async (t) => {
  const { w, agents, terminal } = await started(t, "opencode");
  await w.pi({ project: w.newProject("api") });
  w.model.script = ({ agent }) => agent === "pi" && { text: `${"x\n".repeat(3000)}the end` };
  await terminal.submit(callPrompt(["inbox", { action: "ask", to: "api", message: "?" }]));
  assert.equal((await w.request("the end")).role, "tool");
  await agents.assertStoredOnce("the end");
  await agents.idle("opencode");
  await terminal.submit(callPrompt(["bash", { command: "pi-inbox send api from-shell" }]));
  assert.match((await until(() => w.model.about("\nfrom-shell")[0])).last, /^\[inbox\] agent project #/);
});
