import assert from "node:assert/strict";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { callPrompt } from "../../support/model.ts";
import { write } from "../../support/scratch.ts";
import { occurrences, until } from "../../support/wait.ts";
import { started } from "../members.ts";
import { LOW, testOpencode, WAIT } from "./both.ts";

const start = testOpencode(2, {
  modeKey: "BTab",
  subagent: ["subagent", { agent: "general" }],
  async rename(terminal, name) {
    await terminal.submit("hello");
    await terminal.showsAnswer();
    await terminal.shows(/title/);
    await terminal.submit(`/rename ${name}`);
  },
  async startServer(w, agents, env) {
    assert.equal((await w.run([join(agents.bin, "opencode"), "service", "start"], { env })).status, 0);
    return [];
  },
});

test("opencode 2: low mail stays in the conversation when /undo takes its prompt away", async (t) => {
  const { w, agents, terminal } = await start(t);
  w.project.drop("low.md", `${LOW}by the way`);
  await terminal.submit("hello");
  await terminal.showsAnswer();
  await agents.idle("opencode");
  await terminal.submit("/undo");
  await terminal.shows(/1 message reverted/);
  terminal.press("C-u");
  await terminal.submit("once more");
  const { text } = await w.request("once more");
  assert.deepEqual([occurrences(text, "by the way"), text.includes("hello")], [1, false]);
});

test("opencode 2: a draft that has moved to the conversation which mail began is not left on the home screen", async (t) => {
  const { w, terminal } = await start(t);
  terminal.type("half a thought");
  await terminal.shows(/half a thought/);
  await w.flush();
  await terminal.shows(/^ *ok *$.*half a thought/ms);
  terminal.press("C-u");
  await terminal.submit("/new");
  await terminal.shows(/Ask anything/);
});

test("opencode 2: a headless run on the same service takes nothing from a terminal that is open", async (t) => {
  const { w, agents, peer } = await start(t);
  w.project.drop("low.md", `${LOW}not for you`);
  w.model.script = ({ role }) => role === "user" && { calls: [["inbox", { action: "send", to: ".", message: "hi" }]] };
  assert.equal((await w.run([join(agents.bin, "opencode"), "run", "hello"])).status, 0);
  assert.equal(w.model.about("not on the screen").length, 1);
  assert.deepEqual([w.project.waiting(), (await agents.peers()).map(({ id }) => id)], [["low.md"], [peer.id]]);
});

test("opencode 2: a question stays open until the command that it left in the background has ended", async (t) => {
  const { w, agents } = await start(t);
  w.model.script = ({ last }) => last.includes("worked") && { text: "all done" };
  const question = callPrompt(["bash", { command: `${WAIT}; echo work''ed`, background: true }]);
  const asked = w.cli(["ask", ".", question, "--json"]);
  await until(() => agents.running("opencode", ({ busy, detail }) => !busy && /until/.test(detail)));
  write(join(w.project.dir, "go"), "");
  assert.equal(JSON.parse((await asked).stdout).answer, "all done");
});

test("opencode 2: without its server's plugin, mail still arrives and the user is told", async (t) => {
  const before = (w) =>
    write(
      join(w.home, ".config/opencode/plugins/pi-inbox/server.js"),
      'export default { id: "pi-inbox", setup() {} };',
    );
  const { w, agents, terminal } = await start(t, { before });
  w.project.drop("a.md");
  await terminal.shows(/has not loaded/);
  await agents.assertStoredOnce("text of a.md");
});

test("after an upgrade from opencode 1 to 2, doctor says to repeat setup, and that mends it", async (t) => {
  const { w, agents, terminal, peer } = await started(t, "opencode");
  const config = (name) => join(w.home, ".config/opencode", name);
  await w.flush();
  await terminal.showsAnswer();
  await terminal.submit("/exit");
  await until(() => agents.ourProcesses().length === 0);
  agents.installOpencode(2);
  const upgraded = await agents.opencode();
  await until(() => existsSync(config("cli.json")));
  assert.match(readFileSync(config("cli.json"), "utf8"), /pi-inbox/);
  await upgraded.submit("/exit");
  const { status, stdout } = await w.cli(["doctor"]);
  assert.equal(status, 1);
  assert.match(stdout, /another major version\. Run pi-inbox setup opencode/);

  await agents.setUp("opencode");
  for (const name of ["cli.json", "tui.json"]) assert.doesNotMatch(readFileSync(config(name), "utf8"), /pi-inbox/);
  await agents.opencode({ args: ["--continue"] });
  await until(() => agents.running("opencode", ({ id }) => id === peer.id));
  const question = callPrompt(["inbox", { action: "reply", message: "by tool" }]);
  assert.equal((await w.cli(["ask", ".", question])).stdout.trim(), "by tool");
  assert.equal((await w.cli(["doctor"])).status, 0);

  await agents.setUp("opencode", "--remove");
  assert.deepEqual(["plugins/pi-inbox", "plugins/pi-inbox.js"].map(config).filter(existsSync), []);
});
