import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { chmodSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { container } from "../support/container.ts";
import { isQuestion, jsonOf, reply } from "../support/pair.ts";
import { HAS_OTHER_UIDS } from "../support/platform.ts";
import { childrenOf, signal } from "../support/processes.ts";
import { commitAll, write } from "../support/scratch.ts";
import { sleep, until } from "../support/wait.ts";
import { world } from "../support/world.ts";

const ask = (to, message = "?") => ({ action: "ask", to, message });
const namesSeenBy = async (w) =>
  (await jsonOf(w.cli(["peers", "--json"])))
    .map(({ name }) => name)
    .sort()
    .join();

async function shared(t) {
  const w = await world(t, { settings: { sweepSeconds: 1 } });
  mkdirSync(w.project.inbox);
  w.model.script = (request) => isQuestion(request) && !/HOLD/.test(request.last) && reply(`from ${request.cwd}.`);
  return w;
}

test("across a mount, sessions are seen, named, asked and answered, both ways and between two containers", async (t) => {
  const w = await shared(t);
  const [one, two] = [await container(w), await container(w, { mounts: { "/src": w.project.dir } })];
  const [out, inner] = await Promise.all(
    [w, one, two].map((side, index) => side.pi({ args: ["--name", ["out", "one", "two"][index]] })),
  );
  for (const side of [w, one]) await until(async () => (await namesSeenBy(side)) === "one,out,two");
  assert.match((await out.call("inbox", ask("one"))).text, /from \/workspace\./);
  assert.match((await inner.call("inbox", ask("two"))).text, /from \/src\./);
  assert.equal((await one.cli(["ask", "out", "?"])).stdout, `from ${w.project.dir}.\n`);
  assert.equal((await w.cli(["ask", ".#two", "?"])).stdout, "from /src.\n");

  await w.busy(inner);
  await until(async () => /one +pi +working/.test((await w.cli(["peers"])).stdout));
  const files = [write(join(w.project.dir, "in.log"), "in"), write(join(w.home, "out.log"), "out")];
  await w.cli(["send", "one", "see", ...files.flatMap((file) => ["--attach", file])]);
  await w.flush();
  assert.deepEqual([(await w.cli(["doctor"])).status, (await one.cli(["doctor"])).status, out.notices], [0, 0, []]);
  w.model.release();
  const paths = (await w.request("Attached")).last.match(/(?<=^Attached: )\S+/gm);
  assert.equal((await one.run(["cat", ...paths])).stdout, "inout");
});

test("with two projects that are both at /workspace, a reply goes to the one that asked, late ones too", async (t) => {
  const w = await shared(t);
  const web = w.newProject("web");
  const api = await container(w);
  const asker = await container(w, { mounts: { "/workspace": web.dir, "/api": w.project.dir } });
  const [answering, asking] = [await api.pi({ args: ["--name", "api"] }), await asker.pi()];
  await until(async () =>
    /^Queued for api/.test((await asking.call("inbox", { action: "send", to: "/api", message: "news" })).text),
  );
  assert.match((await asking.call("inbox", ask("/api"))).text, /agent api answers.*from \/workspace\./s);
  assert.equal((await asker.cli(["ask", "/api", "?"])).stdout, "from /workspace.\n");
  const [, id] = /#(\w+)\nnews/.exec(api.stored());
  assert.match((await answering.call("inbox", { action: "reply", id, message: "thanks" })).text, /collects it/);
  await until(() => asker.timesStored("thanks") === 1);
  assert.deepEqual([api.timesStored("answers #"), w.project.waiting()], [0, []]);
});

for (const side of ["a container", "another agent dir"]) {
  test(`a receiver that dies in ${side} ends its question, once`, async (t) => {
    const w = await shared(t);
    const box = side === "a container" ? await container(w) : await world(t, { settings: { sweepSeconds: 1 } });
    const receiver = await box.pi({ args: ["--name", "api"], project: side === "a container" ? undefined : w.project });
    await until(async () => (await namesSeenBy(w)) === "api");
    const asked = w.cli(["ask", "api", "HOLD"]);
    await until(() => box.model.held.length === 1 && w.project.read().length === 1);
    await (box.remove?.() ?? receiver.kill());
    const { status, stderr } = await asked;
    assert.deepEqual([status, await namesSeenBy(w)], [5, ""]);
    assert.match(stderr, /api has (stopped|quit or died).* It had read/);
  });
}

test("a receiver that is only paused keeps its claim, and nothing is doubled when it wakes", async (t) => {
  const w = await shared(t);
  const box = await container(w);
  box.extension(
    "pause",
    `export default (pi) => { pi.on("input", () => void process.kill(process.pid, "SIGSTOP")); };`,
  );
  const inner = await box.pi({ args: ["--name", "in"] });
  await until(async () => (await namesSeenBy(w)) === "in");
  w.project.drop("a.md");
  await until(() => w.project.claims().length === 1);
  await w.pi({ args: ["--name", "out"] });
  await until(async () => (await namesSeenBy(w)) === "out");
  await sleep(2000);
  for (const pid of [...childrenOf(inner.process.pid), inner.process.pid]) signal(pid, "SIGCONT");
  await until(() => w.project.read().length === 1);
  assert.deepEqual([box.timesStored("text of a.md"), w.timesStored("text of a.md")], [1, 0]);
});

test("root inside leaves an inbox that its owner can use and delete, and doctor has the cure for another uid", {
  skip: !HAS_OTHER_UIDS && "needs root",
}, async (t) => {
  const w = await world(t);
  commitAll(w.project.dir);
  spawnSync("chown", ["-R", "1000:1000", w.project.dir]);
  chmodSync(w.project.dir, 0o755);
  const [root, owner, other] = await Promise.all([0, 1000, 1001].map((uid) => container(w, { uid })));
  await root.pi({ args: ["--name", "api"] });
  await root.cli(["send", "api", "hello", "--wait"]);
  await until(async () => (await namesSeenBy(owner)) === "api");
  await owner.run(["sh", "-c", "echo by hand > .claude-inbox/a.md"]);
  assert.equal((await owner.cli(["ask", "api", "?"])).stdout, "ok\n");
  await w.request("by hand");
  assert.match((await other.cli(["doctor"])).stdout, /belongs to uid 1000.*--user 1000/s);
  await root.remove();
  assert.deepEqual(await owner.run(["rm", "-r", ".claude-inbox"]), { status: 0, stdout: "", stderr: "" });
});

test("a lease that came with a repository lists nobody", async (t) => {
  const w = await shared(t);
  await (await container(w)).pi({ args: ["--name", "api"] });
  await until(async () => (await namesSeenBy(w)) === "api");
  commitAll(w.project.dir);
  const clone = join(w.home, "clone");
  spawnSync("git", ["clone", w.project.dir, clone]);
  assert.match(spawnSync("sh", ["-c", "cat .claude-inbox/.read/.peers/*"], { cwd: clone }).stdout.toString(), /"api"/);
  assert.deepEqual(await jsonOf(w.cli(["peers", "--json"], { cwd: clone })), []);
});

test("an inbox that a sync tool copies is warned of", async (t) => {
  const w = await world(t);
  mkdirSync(join(w.project.dir, ".stfolder"));
  const pi = await w.pi();
  await w.flush();
  await pi.notice(/copied by Syncthing, which can deliver mail twice/);
  assert.match((await w.cli(["doctor"])).stdout, /Note.*Syncthing/);
  write(join(w.project.dir, ".stignore"), ".claude-inbox\n");
  assert.doesNotMatch((await w.cli(["doctor"])).stdout, /Syncthing/);
});
