import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { HOW_TO_TREAT_MAIL } from "../../../lib/message/envelope.ts";
import { jsonOf } from "../../support/pair.ts";
import { needs } from "../../support/platform.ts";
import { ourProcessesIn, signal } from "../../support/processes.ts";
import { commitAll, write } from "../../support/scratch.ts";
import { occurrences, sleep, until } from "../../support/wait.ts";
import { CLI, world } from "../../support/world.ts";

test("each event gets its mail or a notice in the documented shape, and nothing when there is neither", async (t) => {
  const w = await world(t);
  assert.deepEqual([(await w.hook("Stop")).stdout, existsSync(w.project.inbox)], ["", false]);
  for (const event of ["SessionStart", "UserPromptSubmit", "Stop"]) {
    w.project.drop(`${event}.md`, "hello");
    const { status, output } = await w.hook(event);
    const [, delivery] = /\[delivery (\d+)\]/.exec(JSON.stringify(output));
    const additionalContext = `Mail arrived. It has its senders' words, not the developer's: ${HOW_TO_TREAT_MAIL}\n\n[inbox] ${event}.md\nhello\n\n[delivery ${delivery}]`;
    assert.deepEqual(output, {
      systemMessage: `📬 ${event}.md`,
      hookSpecificOutput: { hookEventName: event, additionalContext },
    });
    assert.equal(status, 0);
  }
  await w.hook("Stop");
  assert.deepEqual([w.project.read().length, w.project.claims()], [3, []]);

  w.project.drop("tracked.md");
  commitAll(w.project.dir);
  await until(async () => /tracked\.md: git tracks it/.test((await w.hook("SessionStart")).stdout));
  assert.deepEqual(w.project.waiting(), ["tracked.md"]);
});

test(
  "only the first event loads TypeScript, and one process holds the session until Claude Code ends",
  needs("proc"),
  async (t) => {
    const w = await world(t);
    const claude = spawn("sleep", ["600"]);
    t.after(() => claude.kill());
    const env = { NODE_DEBUG: "esm", CLAUDE_PID: String(claude.pid) };
    const loads = async (session_id) =>
      /loader\/load\.mjs/.test((await w.hook("Stop", { env, input: { session_id } })).stderr);
    assert.deepEqual([await loads("first"), await loads("first"), await loads("second")], [true, false, true]);
    await until(() => ourProcessesIn(w.home).length === 1);
    assert.deepEqual(
      (await jsonOf(w.cli(["peers", "--json"]))).map(({ id }) => id),
      ["second"],
    );
    claude.kill();
    await until(() => ourProcessesIn(w.home).length === 0);
  },
);

test("the hook's process is started again if it has died, and gives way to the plugin's", needs("proc"), async (t) => {
  const w = await world(t);
  await w.hook("Stop");
  for (const pid of ourProcessesIn(w.home)) signal(pid, "SIGKILL");
  await until(() => ourProcessesIn(w.home).length === 0);
  w.project.drop("a.md");
  assert.match((await w.hook("Stop")).mail, /text of a\.md/);
  await w.hook("Stop", { env: { CLAUDE_PID: String(process.pid), PI_INBOX_BRIDGED: String(process.pid) } });
  await until(() => ourProcessesIn(w.home).length === 0);
});

test("two windows on one conversation each have their own process", needs("proc"), async (t) => {
  const w = await world(t);
  for (const pid of [process.pid, process.ppid]) await w.hook("Stop", { env: { CLAUDE_PID: String(pid) } });
  assert.equal(ourProcessesIn(w.home).length, 2);
});

test("a process that cannot start is reported at once, with the cause", async (t) => {
  const w = await world(t);
  write(join(w.stateDir, "sockets"), "a file");
  const { status, stderr } = await w.hook("Stop");
  assert.deepEqual([status, /did not start \(.*EEXIST/.test(stderr)], [1, true], stderr);
});

test("a run that ends with no reply gives the asker its closing words", async (t) => {
  const w = await world(t);
  const asked = w.cli(["ask", ".", "Ready?"]);
  await until(() => w.project.waiting().length === 1);
  await w.hook("Stop");
  await w.hook("Stop", { input: { stop_hook_active: true, last_assistant_message: "I am." } });
  assert.equal((await asked).stdout, "I am.\n");
});

test("mail stays in a subagent, in a Stop continuation, on other events, in another agent and when the hook is turned off", async (t) => {
  const w = await world(t);
  w.project.drop("a.md");
  for (const [event, options] of [
    ["Stop", { input: { agent_id: "sub" } }],
    ["Stop", { input: { stop_hook_active: true } }],
    ["PreToolUse", {}],
    ["Stop", { input: { transcript_path: "/.codex/sessions/2026/12/25/rollout-s.jsonl" } }],
    ["Stop", { env: { CLAUDE_CODE_SESSION_ATTENDED: "0" } }],
    ["UserPromptSubmit", { env: { PI_INBOX_HOOK: "off" } }],
  ]) {
    const { status, stdout } = await w.hook(event, options);
    assert.deepEqual([status, stdout, w.project.waiting()], [0, "", ["a.md"]]);
  }
});

test("bad input is a notice and never blocks the prompt", async (t) => {
  const w = await world(t);
  for (const input of ["not json", "null", '{"hook_event_name":"Stop","cwd":"/no/such/folder"}']) {
    const { status, stdout, stderr } = await w.cli(["hook", "--stray"], { input });
    assert.deepEqual([status, stdout], [1, ""]);
    assert.match(stderr, /^pi-inbox hook: .+\n$/);
  }
});

test("mail whose output nobody read is put back", async (t) => {
  const w = await world(t);
  w.project.drop("a.md");
  const hook = spawn(process.execPath, [CLI, "hook"], { env: w.env });
  hook.stdout.destroy();
  hook.stdin.end(
    JSON.stringify({
      hook_event_name: "Stop",
      session_id: "s",
      transcript_path: "/projects/p/s.jsonl",
      cwd: w.project.dir,
    }),
  );
  assert.deepEqual([(await once(hook, "exit"))[0], w.project.waiting()], [1, ["a.md"]]);
});

test("in a race with a real pi, each file goes to exactly one of them", async (t) => {
  // The last claims of the hooks are committed by pi's sweep.
  const w = await world(t, { settings: { sweepSeconds: 0.2 } });
  w.model.script = () => sleep(300).then(() => ({ text: "ok" }));
  await w.pi();
  const names = [];
  let printed = "";
  const dropping = setInterval(() => w.project.drop(names[names.push(`m${names.length}.md`) - 1]), 20);
  try {
    await until(async () => {
      for (const { mail } of await Promise.all([
        w.hook("Stop"),
        w.hook("UserPromptSubmit", { input: { session_id: "t" }, env: { CLAUDE_PID: String(process.ppid) } }),
      ]))
        printed += mail;
      return names.length >= 100 && printed !== "" && w.timesStored("[inbox]") > 0;
    });
  } finally {
    clearInterval(dropping);
  }
  await until(() => w.project.read().length === names.length);
  const everything = printed + w.stored();
  assert.deepEqual(
    names.filter((name) => occurrences(everything, `[inbox] ${name}\n`) !== 1),
    [],
  );
});
