// What people see of pi-inbox in a terminal.
import assert from "node:assert/strict";
import { test } from "node:test";
import { CLI, world } from "../support/world.ts";

const shell = (w, script, options) =>
  w.terminal(["sh", "-c", `inbox() { "${process.execPath}" "${CLI}" "$@"; }; ${script}; echo END; cat`], options);

const columnsOf = (text, pattern) =>
  [...text.matchAll(pattern)].map(({ index }) => index - text.lastIndexOf("\n", index));

test("list, peers, log, doctor and help are aligned, coloured and fit 60 and 120 columns", async (t) => {
  const w = await world(t);
  const [api] = await Promise.all(["api", "reviewer"].map((name) => w.pi({ project: w.newProject(name) })));
  await w.busy(api);
  await w.cli(["send", "api", "x", "-s", "First", "--from", "ci"]);
  await w.cli(["send", "api", "x", "-s", "Second", "--from", "nightly"]);
  const script = "inbox list ../api; inbox peers; inbox log; inbox doctor ../api; inbox --help";
  for (const columns of [60, 120]) {
    const terminal = shell(w, script, { columns, rows: 120 });
    await terminal.shows(/^END$/m);
    const screen = terminal.screen();
    const [listed, alsoListed, logged, alsoLogged] = columnsOf(screen, /First|Second/g);
    assert.deepEqual([listed, logged, new Set(columnsOf(screen, / pi {2}/g)).size], [alsoListed, alsoLogged, 1]);
    assert.match(screen, /^waiting +\d+s ago +ci +First.*^api +pi +working +for \d+s.*^Result +No problem found/ms);
    assert.match(screen, /^setup \[agent\] +connect/m);
    assert.notEqual(terminal.styleOf("No problem"), terminal.styleOf("Result"));
    assert.doesNotMatch(screen, /…/);
  }
});

test("a pipe and NO_COLOR get no escape codes, and a sender's never reach the terminal", async (t) => {
  const w = await world(t);
  w.project.drop("a.md", "---\nfrom: ci\nsubject: \x1b]0;HIJACKED\x07\x1b[31mred\n---\nx");
  assert.equal((await w.cli(["list"])).stdout.includes("\x1b"), false);
  for (const [env, isPlain] of [
    [{}, false],
    [{ NO_COLOR: "1" }, true],
  ]) {
    const terminal = shell(w, "inbox list", { env });
    await terminal.shows(/^END$/m);
    assert.equal(terminal.styleOf("waiting") === "", isPlain);
    assert.doesNotMatch(terminal.title() + terminal.styleOf("red"), /HIJACKED|31m/);
  }
});

test("ask and --wait show progress while they wait, and leave only the result", async (t) => {
  const w = await world(t);
  await w.pi({ args: ["--name", "api"] });
  const asking = shell(w, "inbox ask api HOLD");
  await asking.shows(/^waiting \d+ s · api is working/);
  const sending = shell(w, "inbox send api next --wait");
  await sending.shows(/^waiting \d+ s · api is busy/);
  w.model.release();
  await asking.shows(/^ok\nEND/);
  await sending.shows(/^Read in \S+\nEND/);
});

test("log --follow prints each step of every project's mail as it happens", async (t) => {
  const w = await world(t);
  await w.pi({ project: w.newProject("api") });
  const terminal = shell(w, "inbox log --follow", { columns: 120 });
  await terminal.shows(/No mail yet/);
  await w.cli(["ask", "api", "?", "-s", "Ready", "--from", "ci"]);
  await terminal.shows(/^\d\d:\d\d:\d\d +ci asks api +waiting +Ready.*ci asks api +read.*↳ api → a script/ms);
  assert.doesNotMatch(terminal.screen(), /^END$/m);
});
