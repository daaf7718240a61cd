import assert from "node:assert/strict";
import { existsSync, mkdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { withAgents } from "../../support/agents.ts";
import { callPrompt } from "../../support/model.ts";
import { write } from "../../support/scratch.ts";
import { occurrences, until } from "../../support/wait.ts";
import { CLI } from "../../support/world.ts";
import { started, testMember, URGENT } from "../members.ts";

testMember("codex", "codex", {
  headless: ["exec", "--skip-git-repo-check"],
  resume: ["resume", "--last"],
  newConversation: "/new",
  quit: "/quit",
});

const withHook = (command) => ({
  before: (_, { codexDir }) => {
    const file = JSON.parse(readFileSync(join(codexDir, "hooks.json"), "utf8"));
    file.hooks.UserPromptSubmit.push({ hooks: [{ type: "command", command }] });
    write(join(codexDir, "hooks.json"), JSON.stringify(file));
  },
});

test("codex: mail whose prompt another hook blocks is stored once", async (t) => {
  const { w, agents, terminal } = await started(
    t,
    "codex",
    withHook("[ ! -e blocking ] || { rm blocking; echo no >&2; exit 2; }"),
  );
  write(join(w.project.dir, "blocking"), "");
  w.project.drop("a.md");
  await terminal.shows(/Blocked/i);
  // Codex stores what our hook added, although it makes no request.
  await agents.assertStoredOnce("text of a.md");
  await terminal.submit("go on");
  assert.equal(occurrences((await w.request("go on")).text, "text of a.md"), 1);
});

test("codex: mail wakes it after its folder has been removed and made again", async (t) => {
  const { w, agents } = await started(t, "codex");
  await w.flush();
  await agents.idle("codex");
  rmSync(w.project.dir, { recursive: true, maxRetries: 10 });
  mkdirSync(w.project.dir);
  await w.cli(["send", ".", "after the removal"]);
  await agents.assertStoredOnce("after the removal");
});

test("codex: Esc while the hooks run puts the mail back", async (t) => {
  const { w, agents, terminal } = await started(t, "codex", withHook("[ ! -e slow ] || { rm slow; sleep 60; }"));
  write(join(w.project.dir, "slow"), "");
  w.project.drop("a.md");
  await until(() => w.project.claims().length === 1 && !existsSync(join(w.project.dir, "slow")));
  terminal.press("Escape");
  await until(() => w.project.claims().length === 0);
  await terminal.submit("go on");
  await agents.assertStoredOnce("text of a.md");
});

test("codex: the tool sends out of the sandbox, and the CLI in there says to use it", async (t) => {
  const { w, terminal } = await started(t, "codex");
  const api = w.newProject("api");
  // Its login shell sets a PATH of its own.
  await terminal.submit(callPrompt(["bash", { command: "PATH=~/bin pi-inbox send ../api hi" }]));
  assert.match((await w.request("Nothing was sent")).last, /inbox tool/);
  await terminal.submit(callPrompt(["inbox", { action: "send", to: "../api", message: "hi" }]));
  await until(() => api.waiting().length === 1);
});

test("codex: a sub-agent takes no mail", async (t) => {
  const { w, agents, terminal } = await started(t, "codex");
  const isSubagent = ({ text }) => !text.includes("delegate") && text.includes("subtask");
  w.model.script = async (request) => {
    if (request.last.includes("delegate"))
      return { calls: [["spawn_agent", { message: "subtask" }, "multi_agent_v1"]] };
    if (!isSubagent(request)) return request.role === "tool" ? w.model.hold() : undefined;
    if (request.role === "tool") return undefined;
    await until(() => w.model.held.length === 1);
    w.project.drop("urgent.md", `${URGENT}stop that`);
    return { calls: [["bash", { command: "sleep 1" }]] };
  };
  await terminal.submit("delegate");
  const request = await until(() => w.model.requests.find((request) => isSubagent(request) && request.role === "tool"));
  assert.deepEqual([request.text.includes("stop that"), w.project.waiting()], [false, ["urgent.md"]]);
  w.model.release();
  await agents.assertStoredOnce("stop that");
});

test("codex: a side chat takes no mail", async (t) => {
  const { w, agents, terminal } = await started(t, "codex");
  await w.busy(terminal);
  await terminal.submit("/side what is that?");
  await until(() => w.model.held.length === 2);
  w.model.held.pop()();
  w.project.drop("a.md");
  await terminal.shows(/│\s*• ok/);
  assert.deepEqual([(await agents.peers()).length, w.project.waiting()], [1, ["a.md"]]);
  w.model.release();
  assert.doesNotMatch((await w.request("text of a.md")).text, /what is that/);
});

test("codex: two threads both get their mail under a long agent dir, and Claude Code's hook takes none", async (t) => {
  const { w, agents } = await started(t, "codex", {
    before: (w, agents) => {
      w.stateDir = join(w.home, "long".repeat(25), "inbox-monitor");
      w.env.PI_CODING_AGENT_DIR = join(w.stateDir, "..");
      withHook("pi-inbox hook").before(w, agents);
    },
  });
  const api = w.newProject("api");
  await agents.codex({ project: api });
  await until(async () => (await agents.peers()).length === 2);
  for (const project of [api, w.project]) await w.flush(project);
  assert.deepEqual(
    (await agents.peers()).map(({ agent }) => agent),
    ["codex", "codex"],
  );
});

for (const [work, call] of Object.entries({
  command: ["exec_command", { cmd: "until [ -e go ]; do sleep 0.1; done", yield_time_ms: 250 }],
  "sub-agent": ["spawn_agent", { message: "subtask HOLD" }, "multi_agent_v1"],
})) {
  test(`codex: it is woken when its background ${work} ends, and its words then are the answer`, async (t) => {
    const { w, agents } = await started(t, "codex");
    w.model.script = ({ role, last }) =>
      last.includes("work has ended") ? { text: "All pass." } : role === "tool" && { text: "I will report." };
    const asked = w.cli(["ask", ".", callPrompt(call)]);
    await until(async () => /^in the background/.test((await agents.peers())[0].detail));
    write(join(w.project.dir, "go"), "");
    await until(() => work === "command" || w.model.held.length === 1);
    w.model.release();
    assert.equal((await asked).stdout, "All pass.\n");
  });
}

test("codex: it needs you at an approval, is paused by Esc there, and is failing after a provider's error", async (t) => {
  const { w, agents, terminal } = await started(t, "codex");
  const is = (state) => until(async () => (await agents.peers()).find((peer) => peer.state === state));
  const input = { cmd: "true", sandbox_permissions: "require_escalated", justification: "may I" };
  await terminal.submit(callPrompt(["exec_command", input]));
  await terminal.shows(/Would you like to run/);
  await is("needs you");
  terminal.press("Escape");
  await is("paused");
  w.model.script = () => ({ status: 429 });
  await terminal.submit("go on");
  assert.match((await is("failing")).detail, /429/);
});

test("codex: before a first prompt and after /new, top and doctor say that it needs one", async (t) => {
  const { w, agents } = await withAgents(t);
  const notified = join(w.home, "notified");
  w.configure({ notify: ["sh", "-c", 'echo "$1" >> "$0"', notified] });
  await agents.setUp("codex");
  const terminal = await agents.codex({ prompt: false });
  const top = w.terminal([process.execPath, CLI, "top"], { project: w.newProject("web") });
  await top.shows(/For you \(1\)\n.*project +Codex needs its first prompt/);
  const { status, stdout } = await w.cli(["doctor"]);
  assert.deepEqual([status, /Type one prompt/.test(stdout)], [0, true]);
  await terminal.submit("hello");
  await top.shows(/Nothing waits for you.*project +Codex +idle/s);
  assert.doesNotMatch((await w.cli(["doctor"])).stdout, /Type one prompt/);
  await terminal.submit("/new");
  await top.shows(/Codex needs its first prompt/);
  await until(() => occurrences(readFileSync(notified, "utf8"), "Type one prompt") === 2);
});

test("codex: mail that a rewind takes away is offered again, and the thread's title is still no name", async (t) => {
  const { w, agents, terminal } = await started(t, "codex");
  w.project.drop("a.md");
  await agents.assertStoredOnce("text of a.md");
  await agents.idle("codex");
  await terminal.pressUntil("Escape", (screen) => screen.includes("Browsing transcript"));
  terminal.press("Enter");
  await terminal.shows(/Conversation reverted/);
  await until(() => !agents.running("codex", () => true));
  terminal.press("C-u");
  await terminal.submit("once more");
  await w.request("once more");
  assert.equal((await agents.idle("codex")).name, undefined);
  await terminal.submit("and on");
  await terminal.shows(/no longer in this conversation: a\.md/);
});
