// What only a real pi or a real git shows about mail that could get stuck.
import assert from "node:assert/strict";
import { chmodSync, existsSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { commitAll, write } from "../support/scratch.ts";
import { until } from "../support/wait.ts";
import { CLI, installed, world } from "../support/world.ts";

test("ask works from a pre-commit hook of git commit -am, and what that commit adds is held", async (t) => {
  const w = await world(t);
  const tracked = write(join(w.project.dir, "a.txt"), "one");
  commitAll(w.project.dir);
  write(tracked, "two");
  const pi = await w.pi();
  w.model.script = () => ({ text: "Looks fine." });
  const hook = `#!/bin/sh
    mkdir -p .claude-inbox && echo '*' > .claude-inbox/.gitignore
    git update-index --add --cacheinfo 100644,$(echo planted | git hash-object -w --stdin),.claude-inbox/planted.md
    git checkout-index .claude-inbox/planted.md
    '${process.execPath}' '${CLI}' ask . 'May I?' --timeout 40 > '${w.home}/answer'`;
  chmodSync(write(join(w.project.dir, ".git", "hooks", "pre-commit"), hook), 0o755);
  const { status, stderr } = await w.run([
    "git",
    "-c",
    "user.name=t",
    "-c",
    "user.email=t@example.invalid",
    "commit",
    "-am",
    "x",
  ]);
  assert.deepEqual([status, readFileSync(join(w.home, "answer"), "utf8")], [0, "Looks fine.\n"], stderr);
  await pi.notice(/planted\.md: git tracks it/);
  assert.equal(w.timesStored("planted"), 0);
});

test("mail goes on when the clock is set back", async (t) => {
  const w = await world(t);
  w.extension(
    "clock",
    `export default (pi) => pi.registerCommand("back", { handler: () => { const { now } = Date; Date.now = () => now() - 3_600_000; } });`,
  );
  w.model.script = ({ last }) => last === "fail" && { status: 400 };
  const pi = await w.pi();
  await pi.prompt("fail");
  await pi.idle();
  w.project.drop("a.md");
  await until(() => /paused for a while/.test(pi.footer));
  await pi.prompt("/back");
  await w.request("a.md");
});

for (const mode of ["pi", "tui"]) {
  test(`another extension's abort does not leave mail paused (${mode})`, async (t) => {
    const w = await world(t);
    w.extension(
      "stopper",
      `export default (pi) => { pi.on("before_provider_request", ({ payload }, ctx) => { if (/HOLD"}]}]/.test(JSON.stringify(payload.messages))) setTimeout(() => ctx.abort(), 600); }); };`,
    );
    const pi = await w[mode]();
    await w.busy(pi);
    w.project.drop("a.md");
    await w.request("a.md");
  });
}

test("on a pi older than 1.3.0 it says so once, and stays off", async (t) => {
  const w = await world(t);
  const dir = join(w.home, "old-pi");
  const real = installed("@earendil-works/pi-coding-agent");
  const manifest = JSON.parse(readFileSync(join(real, "package.json"), "utf8"));
  write(join(dir, "package.json"), JSON.stringify({ ...manifest, version: "1.2.9" }));
  symlinkSync(join(real, "dist"), join(dir, "dist"));
  w.project.drop("a.md");
  const pi = await w.pi({ env: { PI_PACKAGE_DIR: dir } });
  await pi.send("new_session");
  await pi.prompt("hello");
  const { tools } = await w.request("hello");
  assert.match(pi.notices.join("|"), /^inbox: [^|]*needs pi 1\.3\.0 or later and this is 1\.2\.9[^|]*$/);
  assert.deepEqual([tools.includes("inbox"), w.project.waiting(), existsSync(w.stateDir)], [false, ["a.md"], false]);
});

test("CHOKIDAR_USEPOLLING does not blind the watcher, and --tools -tool_search is obeyed", async (t) => {
  const w = await world(t, { settings: { sweepSeconds: 3600 } });
  const pi = await w.pi({
    env: { CHOKIDAR_USEPOLLING: "1", CHOKIDAR_INTERVAL: "600000" },
    args: ["--tools", "-tool_search"],
  });
  for (let round = 0; round < 3; round++) await w.flush();
  assert.equal(w.model.requests[0].tools.includes("tool_search"), false);
  assert.equal((await pi.call("bash", { command: "echo $CHOKIDAR_USEPOLLING" })).text.trim(), "1");
});

test("on a small model, a message that would crowd the context goes by reference", async (t) => {
  const w = await world(t, { contextWindow: 16_000 });
  w.project.drop("a.md", "word ".repeat(4000));
  await w.pi();
  const { last } = await w.request("a.md");
  assert.match(last, /By reference/);
  assert.ok(last.length < 3000);
});

test("holdBacklog holds what was there at start-up, and nothing newer, also after /new", async (t) => {
  const w = await world(t, { settings: { holdBacklog: true } });
  w.project.drop("old.md");
  const pi = await w.pi();
  await pi.notice(/old\.md: it was there at start-up/);
  assert.match(await pi.command("/inbox release ../old.md"), /No held file is called/);
  await w.busy(pi);
  w.project.drop("new.md");
  await pi.send("new_session");
  await w.request("new.md");
  assert.deepEqual(w.project.waiting(), ["old.md"]);
  await pi.command("/inbox release old.md");
  await w.request("old.md");
});
