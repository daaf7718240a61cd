import assert from "node:assert/strict";
import { symlinkSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { thisProcess } from "../../lib/store/owner.ts";
import { needs } from "../support/platform.ts";
import { stateOf } from "../support/processes.ts";
import { commitAll, write } from "../support/scratch.ts";
import { SPECS, simulate } from "../support/simulated.ts";
import { act, passes } from "../support/simulated-extras.ts";
import { until } from "../support/wait.ts";

const claimBy =
  (owner) =>
  ({ project }) => {
    project.drop(".read/.claims/1/.owner.json", JSON.stringify({ version: 2, id: "1", at: 1, owner }));
    project.drop(".read/.claims/1/a.md");
  };

for (const [way, arrange, expected] of [
  ["nobody running", ({ project }) => project.drop("a.md"), /No session .* is running.*Start one there/],
  ["a symlinked inbox", ({ project, dir }) => symlinkSync(dir, project.inbox), /symlink or a file.*Replace it/],
  ["a tracked file", ({ project }) => project.drop("a.md") && commitAll(project.dir), /a\.md: git tracks it.*release/],
  ["an empty file", ({ project }) => project.drop("a.md", ""), /a\.md: it is empty\. Write its text/],
  [
    "an absent addressee",
    ({ project }) => project.drop("a.md", "---\nto: b\n---\nx"),
    /is not running here\. Start a session of that name/,
  ],
  [
    "two addressees",
    ({ project }) => project.drop("a.md", "---\nto: a, b\n---\nx"),
    /takes one name\. Correct the file/,
  ],
  ["a loop", ({ project }) => project.drop("a.md", "---\nhops: 99\n---\nx"), /maxHops.*release/],
  ["a bad setting", (w) => w.configure({ maxHops: "many" }), /"maxHops" must be a whole number/],
  [
    "a dead reader's claim",
    claimBy({ ...thisProcess(), started: `${thisProcess().started.slice(0, -1)}-` }),
    /its reader died; the next session/,
  ],
  ["a live reader's old claim", claimBy(thisProcess()), /has not stored it after 60 s.*pi-inbox release a\.md/],
  ["another host's claim", claimBy({ host: "far", pid: 1, started: "" }), /another host or container.*release/],
  [
    "a stale git lock",
    ({ project }) => {
      commitAll(project.dir);
      project.drop("a.md");
      utimesSync(write(join(project.dir, ".git", "index.lock"), ""), 1, 1);
    },
    /index\.lock, which looks stale\. If git is not running, remove it/,
  ],
]) {
  test(
    `doctor names the cause and the cure for ${way}`,
    needs(way.includes("symlink") && "links", /git|tracked/.test(way) && "git"),
    async (t) => {
      const w = simulate(t);
      arrange(w);
      w.clock.time = Date.now() + 100;
      const { status, stdout } = await w.cli(["doctor"]);
      assert.equal(status, 1);
      assert.match(stdout, expected);
    },
  );
}

test("doctor finds no problem in a new project, and says what is missing", async (t) => {
  const { status, stdout } = await simulate(t).cli(["doctor"]);
  assert.equal(status, 0);
  assert.match(stdout, /Note +There is no \S+\.claude-inbox.*mkdir.*Note +No session/s);
});

test(
  "doctor passes addressed mail behind a busy session, and fails while that one is suspended",
  needs("proc"),
  async (t) => {
    const w = simulate(t);
    const doctor = async () => (await w.cli(["doctor"])).stdout;
    const api = await w.start(SPECS[0], { name: "api" });
    await w.start(SPECS[0], { name: "other" });
    await api.type();
    await w.cli(["send", "api", "hi"]);
    await w.clock.advance(2000);
    assert.match(await doctor(), /1 message will arrive.*No problem found/s);
    api.process.kill("SIGSTOP");
    await until(() => stateOf(api.process.pid).startsWith("T"));
    assert.match(await doctor(), /it is for api .*not taking mail: suspended; resume it with fg or kill -CONT \d+/);
  },
);

test("list and doctor say why mail is not arriving, and move nothing", needs("git"), async (t) => {
  const w = simulate(t);
  w.drop("tracked.md");
  commitAll(w.project.dir);
  w.drop("empty.md", "");
  w.drop("ready.md", "---\nfrom: ci\n---\nx");
  assert.deepEqual(
    JSON.parse((await w.cli(["list", "--json"])).stdout)
      .map(({ state, name, from }) => [state, name, from])
      .sort(),
    [
      ["held", "tracked.md", undefined],
      ["waiting", "empty.md", undefined],
      ["waiting", "ready.md", "ci"],
    ],
  );
  assert.equal(w.project.waiting().length, 3);

  const agent = await w.start();
  await passes(w, () => agent.heard.includes("ready.md"));
  await agent.finish();
  agent.session.queue.pause.pause();
  await agent.tell({ type: "changed" });
  await passes(w, () => /paused/.test(agent.status));
  const sick = await w.cli(["doctor", w.project.dir], { cwd: w.dir });
  assert.equal(sick.status, 1);
  assert.match(sick.stdout, /paused until.*tracked\.md: git tracks it.*empty\.md.*it is empty/s);
  for (const name of ["tracked.md", "empty.md"]) await act(agent, "discard", name);
  agent.session.queue.pause.resume();
  await passes(w, async () => (await w.cli(["doctor"])).status === 0);
  assert.match((await w.cli(["list"])).stdout, /^read +\d+[sm] ago +ci +x +ready\.md\n$/);
});
