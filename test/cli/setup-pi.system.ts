import assert from "node:assert/strict";
import { existsSync, readdirSync, readFileSync, realpathSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { copySource } from "../support/package.ts";
import { write } from "../support/scratch.ts";
import { CLI, ROOT, world } from "../support/world.ts";

/** With only the system's folders beside `folders`, nothing outside the scratch home can be written. */
async function newUser(t, ...folders) {
  const w = await world(t, { install: false });
  const env = { PATH: [...folders.map((folder) => join(w.home, folder)), "/usr/bin", "/bin"].join(":") };
  const setUp = async (...flags) => (await w.cli(["setup", "pi", ...flags], { env })).stdout;
  return { w, env, setUp, extension: join(w.agentDir, "extensions", "pi-inbox-monitor") };
}

test("setup pi gives the extension and the command, is safe to repeat, and --remove undoes it", async (t) => {
  const { w, setUp, extension } = await newUser(t, ".local/bin");
  assert.match(await setUp(), /Linked \S+pi-inbox-monitor.*Linked \S+\.local\/bin\/pi-inbox.*pi-inbox send \./s);
  assert.equal((await w.run([join(w.home, ".local/bin/pi-inbox"), "peers"])).status, 0);
  assert.match(await setUp(), /^pi is set up already/);
  await w.pi();
  await w.flush();
  assert.match(
    await setUp("--remove"),
    /^Removed the link.*\nRemoved \S+\.local\/bin\/pi-inbox\.\nRemoved \S+\.pi-inbox\.\n\nWhat is left to do:\n.*Restart it.*\n$/,
  );
  assert.deepEqual(
    [existsSync(extension), readdirSync(join(w.home, ".local/bin")), existsSync(CLI)],
    [false, [], true],
  );
  assert.match(await setUp("--remove"), /not set up/);
});

test("with no folder to write it prints a line that works, and it never replaces another pi-inbox", async (t) => {
  const bare = await newUser(t);
  const [line] = /export PATH=.*/.exec(await bare.setUp());
  const env = { PATH: `${join(process.execPath, "..")}:/usr/bin:/bin` };
  assert.match((await bare.w.run(["sh", "-c", `${line}; pi-inbox --version`], { env })).stdout, /^\d+\.\d+\.\d+\n$/);

  const { w, setUp } = await newUser(t, "bin");
  const other = write(join(w.home, "bin", "pi-inbox"), "theirs");
  assert.match(await setUp(), /bin\/pi-inbox is another program, and was left alone/);
  assert.equal(readFileSync(other, "utf8"), "theirs");
});

test("doctor reports an extension and a session of another version, and setup keeps the older copy", async (t) => {
  const { w, setUp, extension } = await newUser(t, "bin");
  copySource(extension);
  symlinkSync(join(ROOT, "node_modules"), join(extension, "node_modules"));
  write(
    join(extension, "package.json"),
    readFileSync(join(ROOT, "package.json"), "utf8").replace(/"\d+\.\d+\.\d+"/, '"0.0.9"'),
  );
  await w.pi();
  const { stdout } = await w.cli(["doctor"]);
  assert.match(
    stdout,
    /^Version +pi-inbox [\d.]+ · 0\.0\.9 in pi$.*project runs version 0\.0\.9.*pi: It runs version 0\.0\.9/ms,
  );
  assert.match(await setUp(), /^Moved /m);
  assert.deepEqual([realpathSync(extension), readdirSync(join(w.stateDir, "trash")).length], [realpathSync(ROOT), 1]);
});

test("the agent's shell finds pi-inbox although the user's PATH has none", async (t) => {
  const w = await world(t);
  const pi = await w.pi({ env: { PATH: `${join(process.execPath, "..")}:/usr/bin:/bin` } });
  assert.match((await pi.call("bash", { command: "pi-inbox peers" })).text, /^project +pi +working/);
});
