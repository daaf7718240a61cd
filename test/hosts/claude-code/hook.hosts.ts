// `pi-inbox hook`, registered by hand, in the real Claude Code.
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { withAgents } from "../../support/agents.ts";
import { write } from "../../support/scratch.ts";
import { until } from "../../support/wait.ts";

const group = (command) => ({ hooks: [{ type: "command", command }] });

/** No hook is running, and only the process that holds the session is left. */
const hasNoHook = (agents) => agents.ourProcesses().length === 1;

async function hooked(t, otherHook) {
  const { w, agents } = await withAgents(t);
  const ours = [group("pi-inbox hook")];
  agents.claudeSettings({
    hooks: { SessionStart: ours, UserPromptSubmit: otherHook ? [...ours, group(otherHook)] : ours, Stop: ours },
  });
  return { w, agents };
}

/** Starts it, and drops a file that the next prompt will find. */
async function withMailWaiting(t, otherHook) {
  const { w, agents } = await hooked(t, otherHook);
  const terminal = await agents.claude();
  await terminal.submit("hello");
  // The spinner has the same mark, and turns until the Stop hook has run.
  await terminal.shows(/● ok[^❯]*✻ \S+ for \d/);
  await until(() => hasNoHook(agents));
  w.project.drop("a.md");
  return { w, agents, terminal };
}

async function assertArrives({ w, agents, terminal }) {
  await terminal.submit("go on");
  await until(() => w.model.requests.some(({ text }) => text.includes("go on") && text.includes("text of a.md")));
  await agents.assertStoredOnce("text of a.md");
}

test("hook: quitting before any prompt loses nothing", async (t) => {
  const { w, agents } = await hooked(t);
  w.project.drop("a.md");
  const first = await agents.claude();
  await first.shows(/📬 a\.md/);
  await first.submit("/exit");
  await first.ended();
  assert.deepEqual(w.project.read(), []);
  await assertArrives({ w, agents, terminal: await agents.claude() });
});

test("hook: Esc before the first token loses nothing", async (t) => {
  const all = await withMailWaiting(t);
  await all.w.busy(all.terminal);
  all.terminal.press("Escape");
  await until(() => all.terminal.editor().includes("HOLD"));
  all.terminal.press("C-u");
  await assertArrives(all);
});

test("hook: Esc during a slow hook loses nothing", async (t) => {
  const all = await withMailWaiting(t, "[ ! -e slow ] || { rm slow; sleep 20; }");
  const slow = write(join(all.w.project.dir, "slow"), "");
  await all.terminal.submit("never mind");
  await until(() => all.w.project.claims().length === 1 && !existsSync(slow) && hasNoHook(all.agents));
  all.terminal.press("Escape");
  await until(() => all.terminal.editor().includes("never mind"));
  all.terminal.press("C-u");
  await assertArrives(all);
});

test("hook: a prompt that another hook blocks loses nothing", async (t) => {
  const all = await withMailWaiting(t, "[ ! -e blocking ] || { rm blocking; exit 2; }");
  write(join(all.w.project.dir, "blocking"), "");
  await all.terminal.submit("never mind");
  await all.terminal.shows(/blocked by hook/);
  await assertArrives(all);
});

test("hook: mail is stored once when a prompt is typed during a run", async (t) => {
  const { w, agents } = await hooked(t);
  const terminal = await agents.claude();
  await w.busy(terminal);
  w.project.drop("a.md");
  await terminal.submit("go on");
  // Its hook has run by then, long before the prompt is stored.
  await terminal.shows(/queued message/);
  w.model.release();
  await w.request("go on");
  await agents.assertStoredOnce("text of a.md");
});

test("hook: claude -p prints its own answer, and leaves the mail", async (t) => {
  const { w, agents } = await hooked(t);
  w.project.drop("a.md");
  const { stdout } = await w.run([join(agents.bin, "claude"), "-p", "hello"]);
  assert.deepEqual([stdout, w.project.waiting(), w.model.requests.length], ["ok\n", ["a.md"], 1]);
});

test("hook: pi-inbox reply works after the agent has changed folder", async (t) => {
  const { w, agents } = await hooked(t);
  const asked = w.cli(["ask", w.project.dir, "Ready?", "--json"], { cwd: w.home });
  await until(() => w.project.waiting().length === 1);
  w.model.script = ({ last }) => {
    const [, command] = /This command answers: (.*) "<answer>"/.exec(last) ?? [];
    return command && { calls: [["bash", { command: `cd / && ${command} yes` }]] };
  };
  await (await agents.claude()).submit("hello");
  assert.equal(JSON.parse((await asked).stdout).answer, "yes");
  await until(() => w.project.claims().length === 0 && hasNoHook(agents));
  assert.deepEqual(w.project.waiting(), []);
});

test("hook: after /cd it takes the new folder's mail, once", async (t) => {
  const { w, agents, terminal } = await withMailWaiting(t);
  await assertArrives({ w, agents, terminal });
  const sub = w.newProject("project/sub");
  await until(() => hasNoHook(agents));
  await terminal.submit("/cd sub");
  await terminal.shows(/Moved to/);
  sub.drop("b.md");
  await terminal.submit("and on");
  await until(() => sub.read().length === 1);
  assert.equal(agents.timesStored("text of b.md"), 1);
});

test("hook: the words after a background command are the answer, and doctor finds no problem", async (t) => {
  const { w, agents } = await hooked(t);
  const asked = w.cli(["ask", w.project.dir, "Do they pass?"], { cwd: w.home });
  await until(() => w.project.waiting().length === 1);
  const command = "until [ -e go ]; do sleep 0.1; done";
  w.model.script = ({ role, last }) => {
    if (last.includes("task-notification")) return { text: "All pass." };
    if (last.includes("Do they pass?")) return { calls: [["bash", { command, run_in_background: true }]] };
    return { text: role === "tool" ? "I will report." : "ok" };
  };
  const terminal = await agents.claude();
  await terminal.submit("hello");
  await until(async () => /^in the background/.test((await agents.peers())[0]?.detail));
  assert.equal((await w.cli(["doctor"])).status, 0);
  write(join(w.project.dir, "go"), "");
  assert.doesNotMatch((await asked).stdout, /I will report/);
});
