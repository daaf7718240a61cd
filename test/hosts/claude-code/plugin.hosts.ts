import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { existsSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { withAgents } from "../../support/agents.ts";
import { callPrompt } from "../../support/model.ts";
import { signal } from "../../support/processes.ts";
import { commitAll, Project, write } from "../../support/scratch.ts";
import { sleep, until } from "../../support/wait.ts";
import { started, testMember, URGENT } from "../members.ts";

testMember("claude", "claude-code", {
  headless: ["--permission-mode", "default", "--allowedTools=Bash", "-p"],
  resume: ["--continue"],
  newConversation: "/clear",
  quit: "/exit",
});

const withHook = (command) => ({
  before: (_, agents) =>
    agents.claudeSettings({ hooks: { UserPromptSubmit: [{ hooks: [{ type: "command", command }] }] } }),
});

test("claude: mail that another hook blocks waits, says so, and comes again", async (t) => {
  const { w, agents, terminal } = await started(t, "claude", withHook("[ -e allowed ] || exit 2"));
  w.project.drop("a.md");
  await terminal.shows(/did not take mail/);
  await until(() => w.project.waiting().length === 1);
  write(join(w.project.dir, "allowed"), "");
  await agents.assertStoredOnce("text of a.md");
});

for (const [name, interrupt] of [
  ["Esc", (terminal) => terminal.press("Escape")],
  ["/clear", (terminal) => terminal.submit("/clear")],
]) {
  test(`claude: ${name} while another hook has the mail loses and doubles nothing`, async (t) => {
    const { w, agents, terminal } = await started(
      t,
      "claude",
      withHook(": >entered; until [ -e go ]; do sleep 0.1; done"),
    );
    w.project.drop("a.md");
    await until(() => existsSync(join(w.project.dir, "entered")));
    await interrupt(terminal);
    if (name === "Esc") await until(() => w.project.waiting().length === 1);
    write(join(w.project.dir, "go"), "");
    await terminal.submit("go on");
    await w.request("go on");
    await agents.assertStoredOnce("text of a.md");
  });
}

test("claude: low mail survives Esc before the first token of the prompt that it went with", async (t) => {
  const { w, agents, terminal } = await started(t, "claude");
  w.project.drop("low.md", "---\npriority: low\n---\nby the way");
  await w.busy(terminal);
  terminal.press("Escape");
  await until(() => terminal.editor().includes("HOLD"));
  terminal.press("C-u");
  await terminal.submit("go on");
  await w.request("go on");
  await until(() => w.project.claims().length === 0);
  await agents.idle("claude-code");
  await terminal.submit("and on");
  await agents.assertStoredOnce("by the way");
});

test("claude: a sub-agent takes no mail but the answer to its own question", async (t) => {
  const { w, agents, terminal } = await started(t, "claude");
  await w.pi({ project: w.newProject("api"), args: ["--name", "api"] });
  const isSubagent = ({ agent, text }) => agent === "claude" && !text.includes("delegate");
  w.model.script = (request) => {
    if (request.agent === "pi") return { text: "forty-two" };
    if (request.last.includes("delegate"))
      return { calls: [["Agent", { description: "d", prompt: "subtask", run_in_background: false }]] };
    if (!isSubagent(request) || request.role === "tool") return undefined;
    w.project.drop("urgent.md", `${URGENT}stop that`);
    return {
      calls: [
        ["bash", { command: "sleep 1" }],
        ["inbox", { action: "ask", to: "api", message: "how many?" }],
      ],
    };
  };
  await terminal.submit("delegate");
  await until(() => w.project.read().length === 2);
  await agents.assertStoredOnce("stop that");
  const heard = (text) => [...new Set(w.model.about(text).map(isSubagent))];
  await until(() => heard("forty-two").length > 0);
  assert.deepEqual([heard("forty-two"), heard("stop that")], [[true], [false]]);
});

test("claude: without the mod's bridge, the plugin's hooks deliver at the next prompt", async (t) => {
  const { w, agents, terminal, peer } = await started(t, "claude");
  process.kill(peer.helper.pid, "SIGKILL");
  await terminal.shows(/mail arrives only with your/);
  assert.equal((await agents.peers())[0].state, "not taking mail");
  assert.match((await w.cli(["doctor"])).stdout, /Problem.*mailbox process has died/);
  w.project.drop("a.md");
  await terminal.submit(callPrompt(["bash", { command: "ls" }]));
  assert.match((await w.request("CALL")).last, /text of a\.md/);
  await agents.assertStoredOnce("text of a.md");
});

test("claude: a bridge that hangs delays one prompt, the user is told, and its mail comes once it goes on", async (t) => {
  const { w, agents, terminal, peer } = await started(t, "claude");
  w.project.drop("low.md", "---\npriority: low\n---\nby the way");
  signal(peer.helper.pid, "SIGSTOP");
  try {
    await terminal.submit(callPrompt(["inbox", { action: "list" }]));
    await terminal.shows(/so mail waits/);
    assert.equal((await w.request("Nothing was done")).role, "tool");
  } finally {
    signal(peer.helper.pid, "SIGCONT");
  }
  w.project.drop("a.md");
  await agents.assertStoredOnce("by the way", "text of a.md");
});

for (const [how, move] of Object.entries({
  "a worktree": callPrompt(["EnterWorktree", { name: "sub" }]),
  "/cd": "/cd sub",
})) {
  test(`claude: after ${how} it serves the new folder and its own mail, once each, also after a restart`, async (t) => {
    const before = (w) => write(join(w.project.dir, "sub", "file"), "") && commitAll(w.project.dir);
    const { w, agents, terminal } = await started(t, "claude", { before });
    await w.flush();
    await agents.idle("claude-code");
    await terminal.submit("/rename mover");
    await until(async () => (await agents.peers())[0].name === "mover");
    await terminal.submit(move);
    const { project } = await until(async () => (await agents.peers()).find((peer) => peer.project.endsWith("sub")));
    const moved = new Project(project);
    for (const name of ["a.md", "b.md"]) {
      moved.drop(name);
      await until(() => moved.read().includes(name));
    }
    w.project.drop("named.md", "---\nto: mover\n---\nby its name");
    await agents.assertStoredOnce("text of a.md", "text of b.md", "by its name");
    await agents.idle("claude-code");
    process.kill(terminal.pid, "SIGKILL");
    await w.pi({ project: moved });
    await w.flush(moved);
    assert.deepEqual([agents.timesStored("text of a.md"), agents.timesStored("text of b.md")], [1, 1]);
  });
}

test("claude: with no transcript, mail runs once and is held, and no later session gets it", async (t) => {
  const env = { CLAUDE_CODE_SKIP_PROMPT_HISTORY: "1" };
  const { w, agents, terminal } = await started(t, "claude", { env });
  w.project.drop("a.md");
  await terminal.shows(/Claude\s+Code\s+[\d.]+\s+takes\s+no\s+more\s+mail/);
  assert.match((await w.cli(["doctor"])).stdout, /receipts cannot be checked/);
  await terminal.submit("/exit");
  await terminal.ended();
  await agents.claude();
  w.project.drop("b.md");
  await until(() => w.project.read().includes("b.md"));
  assert.equal(w.model.about("text of a.md").length, 1);
});

test("claude: Esc at a dialog pauses delivery, and approving one does not", async (t) => {
  // An inbox that appeared in the same moment as the file that the agent writes would look like part of a copy.
  const { w, agents, terminal } = await started(t, "claude", { before: (w) => mkdirSync(w.project.inbox) });
  for (const key of ["Enter", "Escape"]) {
    await terminal.submit(callPrompt(["Write", { file_path: join(w.project.dir, key), content: "x" }]));
    await terminal.shows(/Do you want to create/);
    await until(async () => (await agents.peers())[0].state === "needs you");
    w.project.drop(`${key}.md`);
    await terminal.pressUntil(key, (screen) => !screen.includes("Do you want to create"));
    if (key === "Enter") await agents.assertStoredOnce("text of Enter.md").then(() => agents.idle("claude-code"));
  }
  await until(async () => /until your next prompt/.test((await agents.peers())[0].blocked));
  assert.deepEqual(w.project.waiting(), ["Escape.md"]);
});

for (const [work, call] of Object.entries({
  command: ["bash", { command: "until [ -e go ]; do sleep 0.1; done", run_in_background: true }],
  "sub-agent": ["Agent", { description: "d", prompt: "subtask HOLD", run_in_background: true }],
})) {
  test(`claude: the words after a background ${work} are the answer`, async (t) => {
    const { w, agents } = await started(t, "claude");
    w.model.script = ({ role, last, text }) =>
      text.includes("[inbox]") &&
      (last.includes("task-notification") ? { text: "All pass." } : role === "tool" && { text: "I will report." });
    const asked = w.cli(["ask", ".", callPrompt(call)]);
    await until(async () => /^in the background/.test((await agents.peers())[0].detail));
    write(join(w.project.dir, "go"), "");
    await until(() => work === "command" || w.model.held.length === 1);
    w.model.release();
    assert.equal((await asked).stdout, "All pass.\n");
  });
}

test("claude: a name that is given just before /exit is remembered", async (t) => {
  const { w, agents, terminal } = await started(t, "claude");
  await terminal.submit("/rename reviewer");
  await terminal.shows(/renamed to/i);
  await terminal.submit("/exit");
  await until(() => agents.ourProcesses().length === 0);
  assert.match((await w.cli(["send", "reviewer", "hi"])).stdout, /waits until a session of that name/);
});

for (const [entrypoint, isWoken] of [
  ["claude-vscode", true],
  ["claude-desktop", true],
  ["sdk-ts", false],
]) {
  test(`claude: driven as ${entrypoint}, it ${isWoken ? "wakes and has the tool" : "takes nothing"}`, async (t) => {
    const { w, agents } = await withAgents(t);
    await agents.setUp("claude");
    w.project.drop("a.md");
    const args = ["--input-format", "stream-json", "--output-format", "stream-json", "--verbose"];
    args.push("--permission-mode", "default", "--allowedTools=Bash", "--add-dir", w.home);
    const env = { ...w.env, CLAUDE_CODE_ENTRYPOINT: entrypoint };
    const claude = spawn(join(agents.bin, "claude"), args, { cwd: w.project.dir, env });
    let output = "";
    claude.stdout.on("data", (chunk) => (output += chunk));
    const write = (line) => claude.stdin.write(`${JSON.stringify(line)}\n`);
    const type = (content) => write({ type: "user", message: { role: "user", content } });
    write({ type: "control_request", request_id: "1", request: { subtype: "initialize" } });
    if (!isWoken) {
      type("hello");
      await until(() => output.includes('"type":"result"'));
      return assert.deepEqual([w.project.waiting(), w.model.about("text of a.md")], [["a.md"], []]);
    }
    assert.ok((await w.request("text of a.md")).tools.includes("mcp__pi-inbox__inbox"));
    await agents.assertStoredOnce("text of a.md");
    await agents.idle("claude-code");
    w.project.drop("low.md", "---\npriority: low\n---\nby the way");
    type("go on");
    assert.match((await w.request("go on")).last, /by the way/);

    // What its shell starts inherits its variables.
    const api = w.newProject("api");
    api.drop("b.md");
    await agents.idle("claude-code");
    type(callPrompt(["bash", { command: `cd ${api.dir}; claude -p inner` }]));
    await until(() => w.model.requests.some(({ role }) => role === "tool"));
    assert.deepEqual([api.waiting(), w.model.about("inner").length], [["b.md"], 2]);
  });
}

test("claude: mail that /rewind takes away is offered again, and mail from before that point is not", async (t) => {
  const { w, agents, terminal } = await started(t, "claude");
  for (const name of ["kept.md", "lost.md"]) {
    w.project.drop(name);
    await until(() => w.project.read().includes(name));
    await agents.idle("claude-code");
  }
  await terminal.submit("/rewind");
  await terminal.shows(/❯ \(current\)/);
  terminal.press("Up");
  await terminal.shows(/❯ \[inbox\] lost\.md…/);
  terminal.press("Enter");
  await terminal.shows(/Restore conversation/);
  terminal.press("Enter");
  await until(() => terminal.editor().includes("text of lost.md"));
  terminal.press("C-c");
  await until(() => !terminal.editor().includes("lost.md"));
  await terminal.submit("something else");
  await terminal.shows(/no longer in this conversation: lost\.md\./);
});

for (const [during, call] of [
  ["a command", ["bash", { command: "sleep 600" }]],
  ["a waiting ask", ["inbox", { action: "ask", to: "user", message: "May I?" }]],
]) {
  test(`claude: after Esc during ${during}, the tool still works`, async (t) => {
    const { w, agents, terminal } = await started(t, "claude");
    await terminal.submit(callPrompt(call));
    await terminal.shows(/Bash\(sleep|Running|Calling|\(MCP\)/);
    await sleep(1000);
    terminal.press("Escape");
    await until(async () => /until your next prompt/.test((await agents.peers())[0].blocked));
    // The mod takes a request that has had no answer for 8 s as the sign of a mailbox that hangs.
    await sleep(9000);
    const send = ["inbox", { action: "send", to: "user", message: "Still here." }];
    w.model.script = ({ last }) => last.includes("tell me") && !last.includes("Queued") && { calls: [send] };
    await terminal.submit("tell me");
    await w.request("Queued for the user");
  });
}

test("claude: what it says to a slash command of the user's does not go to an asker", async (t) => {
  const before = (w) =>
    write(join(w.project.dir, ".claude", "commands", "aside.md"), "---\ndescription: An aside\n---\npsst");
  const { w, agents, terminal } = await started(t, "claude", { before });
  const start = callPrompt(["bash", { command: "until [ -e go ]; do sleep 0.1; done", run_in_background: true }]);
  w.model.script = ({ last }) =>
    /has ended/.test(last) ? { text: "the result" } : /psst/.test(last) && { text: "private" };
  const id = (await w.cli(["ask", ".", start, "--no-wait"])).stdout.trim();
  await until(async () => /^in the background/.test((await agents.peers())[0].detail));
  await terminal.submit("/aside");
  await w.request("psst");
  write(join(w.project.dir, "go"), "");
  assert.match((await w.cli(["wait", id])).stdout, /^the result\n/);
});
