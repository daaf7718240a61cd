import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { test } from "node:test";
import { copySource, makeRepository, makeTarball, NPM_ENV } from "../support/package.ts";
import { write } from "../support/scratch.ts";
import { until } from "../support/wait.ts";
import { PI, ROOT, world } from "../support/world.ts";

/** With the sweep an hour away, a second delivery shows that chokidar was installed. */
const UNINSTALLED = { install: false, settings: { sweepSeconds: 3600 } };

async function succeed(w, command, cwd) {
  const { status, stdout, stderr } = await w.run(command, { cwd, env: NPM_ENV });
  assert.equal(status, 0, stdout + stderr);
  return stdout;
}

async function assertDelivers(w, env) {
  const pi = await w.pi({ env });
  await w.flush();
  await pi.idle();
  await w.flush();
  assert.deepEqual([w.timesStored("[inbox]"), pi.notices, pi.stderr], [2, [], ""]);
  return pi;
}

/** Has pi keep a file up to date with the number of folder watchers that it has open. */
function countWatchers(w) {
  const count = join(w.home, "watchers");
  const patch = `const { watch } = fs;
    let open = 0;
    const add = (change) => fs.writeFileSync(${JSON.stringify(count)}, String((open += change)));
    fs.watch = (...args) => (add(1), watch(...args).on("close", () => add(-1)))`;
  return { env: w.patchFs(patch), watchers: () => readFileSync(count, "utf8") };
}

test("npm run copy installs it and pi-inbox, and /reload picks up an edit under lib/ and leaves one watcher", async (t) => {
  const w = await world(t, UNINSTALLED);
  const clone = copySource(join(w.home, "clone"));
  w.env.PATH = `${join(w.home, ".local", "bin")}:${w.env.PATH}`;
  assert.match(await succeed(w, ["npm", "run", "copy"], clone), /pi-inbox send \. "Say hello"\n$/);
  rmSync(clone, { recursive: true });
  assert.match(await succeed(w, ["pi-inbox", "peers"]), /No session is running/);
  mkdirSync(w.project.inbox);
  const { env, watchers } = countWatchers(w);
  const pi = await assertDelivers(w, env);
  const before = await until(watchers);

  const edit = (file, before, after) => {
    const path = join(w.agentDir, "extensions", "pi-inbox-monitor", "lib", file);
    write(path, readFileSync(path, "utf8").replace(before, after));
  };
  // One file is imported at load, and the other when it is needed.
  edit("message/envelope.ts", "defuse(body)", 'defuse("EDITED " + body)');
  edit("inbox/render.ts", "lines.filter", '"TWICE " + lines.filter');
  for (let round = 0; round < 3; round++) {
    await pi.idle();
    await pi.reload();
  }
  await w.flush();
  assert.equal(w.timesStored("EDITED TWICE"), 1);
  await until(() => watchers() === before);
});

test("npm run copy expands ~ in PI_CODING_AGENT_DIR, and needs no npm that a shell must find", async (t) => {
  const w = await world(t, UNINSTALLED);
  const log = join(w.home, "npm-arguments");
  const npm = write(
    join(w.home, "npm-cli.js"),
    `require("node:fs").writeFileSync(${JSON.stringify(log)}, process.argv[2] + process.cwd());`,
  );
  const env = { PATH: "", PI_CODING_AGENT_DIR: "~/elsewhere", npm_execpath: npm };
  assert.equal((await w.run([process.execPath, join(ROOT, ".scripts", "copy.mjs")], { env })).status, 0);
  assert.equal(readFileSync(log, "utf8"), `ci${join(w.home, "elsewhere", "extensions", "pi-inbox-monitor")}`);
});

test("a bare copy with no node_modules delivers by the sweep, and says so once", async (t) => {
  const w = await world(t, { install: false, settings: { sweepSeconds: 0.2 } });
  copySource(join(w.agentDir, "extensions", "pi-inbox-monitor"));
  const pi = await w.pi();
  await w.flush();
  await pi.idle();
  await pi.reload();
  await w.flush();
  assert.equal(pi.notices.length, 1);
  assert.match(pi.notices[0], /chokidar is not installed.*within 0\.2 s/);
});

test("pi install of a git URL works without the devDependencies", async (t) => {
  const w = await world(t, UNINSTALLED);
  const served = join(w.home, "served");
  makeRepository(join(served, "user", "repo"));
  const server = createServer({ pauseOnConnect: true }, (socket) => {
    const args = ["daemon", "--inetd", "--export-all", `--base-path=${served}`];
    spawn("git", args, { stdio: [socket, socket, "ignore"] }).on("exit", () => socket.destroy());
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => server.close());
  await succeed(w, [...PI, "install", `git:git://127.0.0.1:${server.address().port}/user/repo`]);
  const installed = readdirSync(join(w.agentDir, "git"), { recursive: true });
  assert.deepEqual(
    installed.filter((path) => /node_modules\/(typescript|@earendil-works)$/.test(path)),
    [],
  );
  await assertDelivers(w);
});

test("pi install of the npm pack tarball works", async (t) => {
  const w = await world(t, UNINSTALLED);
  await succeed(w, [...PI, "install", `npm:pi-inbox-monitor@file:${makeTarball(w.home)}`]);
  await assertDelivers(w);
});

test("two installed copies neither stop pi nor deliver twice, through /reload and /new", async (t) => {
  const w = await world(t, { settings: { sweepSeconds: 0.2 } });
  copySource(join(w.agentDir, "extensions", "second-copy"));
  const pi = await assertDelivers(w);
  await pi.idle();
  await pi.reload();
  await w.flush();
  await pi.send("new_session");
  await w.flush();
  assert.equal(w.timesStored("[inbox]"), 4);
  const { commands } = (await pi.send("get_commands")).data;
  assert.deepEqual([commands.filter(({ name }) => name.startsWith("inbox")).length, pi.errors], [1, []]);
});

test("on a Node too old for pi with no micromamba, the scripts stop with one line", async (t) => {
  const w = await world(t, UNINSTALLED);
  const old = write(join(w.home, "old.cjs"), `Object.defineProperty(process.versions, "node", { value: "20.19.0" });`);
  const script = join(copySource(join(w.home, "clone")), ".scripts", "with-tools.mjs");
  const { status, stderr } = await w.run([process.execPath, "--require", old, script, "true"], { env: { PATH: "" } });
  assert.equal(status, 1);
  assert.match(stderr, /^pi needs Node 22\.19 or later.*micromamba.*\n$/);
});

test("npm start tells its story", async (t) => {
  const w = await world(t, UNINSTALLED);
  const { status, stdout } = await w.run([process.execPath, "--import", "tsx", "test/demo.ts"], { cwd: ROOT });
  assert.equal(status, 0);
  assert.match(
    stdout,
    /total is undefined.*totalCents.*in its conversation: 1\..*web asks api +answered.*release\.md/s,
  );
});
