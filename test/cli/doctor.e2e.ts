import assert from "node:assert/strict";
import { chmodSync, mkdirSync, symlinkSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { thisProcess } from "../../lib/store/owner.ts";
import { commitAll, write } from "../support/scratch.ts";
import { until } from "../support/wait.ts";
import { CLI, world } from "../support/world.ts";

const claimBy =
  (owner) =>
  ({ project }) => {
    project.drop(".read/.claims/1/.owner.json", JSON.stringify({ version: 2, id: "1", at: 1, owner }));
    project.drop(".read/.claims/1/a.md");
  };

for (const [way, arrange, expected] of [
  ["nobody running", ({ project }) => project.drop("a.md"), /No session .* is running.*Start one there/],
  ["a symlinked inbox", ({ project, home }) => symlinkSync(home, project.inbox), /symlink or a file.*Replace it/],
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
  ["a dead reader's claim", claimBy({ ...thisProcess(), started: "long ago" }), /its reader died; the next session/],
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
  test(`doctor names the cause and the cure for ${way}`, async (t) => {
    const w = await world(t);
    arrange(w);
    const { status, stdout } = await w.cli(["doctor"]);
    assert.equal(status, 1);
    assert.match(stdout, expected);
  });
}

test("doctor finds a read-only inbox", async (t) => {
  const w = await world(t);
  mkdirSync(w.project.inbox, { mode: 0o555 });
  const asUser = process.getuid() === 0 ? ["setpriv", "--bounding-set=-dac_override"] : [];
  assert.match((await w.run([...asUser, process.execPath, CLI, "doctor"])).stdout, /is not writable.*chmod/);
  chmodSync(w.project.inbox, 0o755);
});

test("doctor passes addressed mail behind a busy session, and fails when that one is suspended, untrusted or has no model", async (t) => {
  const w = await world(t);
  const doctor = async () => (await w.cli(["doctor"])).stdout;
  const [api] = await Promise.all(["api", "other"].map((name) => w.pi({ args: ["--name", name] })));
  await w.busy(api);
  await w.cli(["send", "api", "hi"]);
  assert.match(await doctor(), /1 message will arrive.*No problem found/s);
  api.process.kill("SIGSTOP");
  assert.match(await doctor(), /it is for api .*not taking mail: suspended; resume it with fg or kill -CONT \d+/);
  await api.kill();
  const untrusted = await w.pi({ args: ["--name", "api", "--no-approve"] });
  await until(async () => /pi does not trust this project; .*\/trust/.test(await doctor()));
  await untrusted.kill();
  write(join(w.agentDir, "models.json"), "{}");
  await w.pi({ args: ["--name", "api"] });
  await until(async () => /no model is usable; try \/login/.test(await doctor()));
});

test("doctor finds no problem in a new project, and says what is missing", async (t) => {
  const { status, stdout } = await (await world(t)).cli(["doctor"]);
  assert.equal(status, 0);
  assert.match(stdout, /Note +There is no \S+\.claude-inbox.*mkdir.*Note +No session/s);
});
