// Installing on Windows, and the command in its shells.
import assert from "node:assert/strict";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { write } from "../support/scratch.ts";
import { until } from "../support/wait.ts";
import { windowsUser } from "../support/windows.ts";
import { CLI } from "../support/world.ts";

const TRICKY = ["a&echo", "%TEMP% and !TEMP!", 'say "hi" & ^bye', "café 日本", "C:\\folder\\", "007"];

/** The bodies of the waiting messages, in the order of their texts. */
const bodiesIn = ({ inbox }, names) =>
  names.map((name) => readFileSync(join(inbox, name), "utf8").replace(/^---\n.*?\n---\n/s, "")).sort();

test("setup connects pi with no sh and no link, the command works in each shell, and removal leaves nothing", async (t) => {
  const { w, agents, launcher, powerShell } = await windowsUser(t);
  const planted = join(w.project.dir, "planted");
  write(join(w.project.dir, "node.cmd"), "@echo ran> planted\r\n");
  await agents.setUp("pi");

  const lines = TRICKY.map((text) => `pi-inbox send . '${text}'`);
  const typed = await powerShell(
    `${lines.join("\n")}\n'piped é' | pi-inbox send .\npi-inbox nonsense\nexit $LASTEXITCODE`,
  );
  assert.equal(typed.status, 2, typed.stderr);
  assert.match((await powerShell("pi-inbox")).stdout, /^send <to>/m);
  const fromPowerShell = w.project.waiting();
  assert.deepEqual(
    bodiesIn(w.project, fromPowerShell).map((body) => body.trimEnd()),
    [...TRICKY, "piped é"].sort(),
  );

  for (const text of TRICKY) await w.run([launcher, "send", ".", text]);
  const fromCmd = w.project.waiting().filter((name) => !fromPowerShell.includes(name));
  assert.deepEqual(bodiesIn(w.project, fromCmd), TRICKY.toSorted());
  assert.equal((await w.run([launcher, "nonsense"])).status, 2);
  assert.equal((await w.run([join(CLI, "..", "bin", "pi-inbox.cmd"), "--version"])).status, 0);
  assert.equal(existsSync(planted), false);

  const pi = await w.pi();
  await until(() => w.project.read().length === 2 * TRICKY.length + 1);
  const asGitBashSpellsIt = w.project.dir.replace(/^(\w):/, "/$1").replaceAll("\\", "/");
  await w.run([launcher, "send", asGitBashSpellsIt, "by its path"], { cwd: w.home });
  await w.request("by its path");
  await pi.quit();

  const removal = await w.run([launcher, "setup", "--all", "--remove"]);
  assert.deepEqual([removal.status, removal.stderr, existsSync(join(w.home, ".pi-inbox"))], [0, "", false]);
  assert.deepEqual(JSON.parse(readFileSync(join(w.agentDir, "settings.json"), "utf8")).packages ?? [], []);
});
