// `read` gives a program that cannot be woken its mail.
import assert from "node:assert/strict";
import { test } from "node:test";
import { needs } from "../support/platform.ts";
import { commitAll } from "../support/scratch.ts";
import { simulate } from "../support/simulated.ts";

test("read prints what waits once, and leaves what is held or another's", needs("git"), async (t) => {
  const w = simulate(t);
  w.drop("tracked.md");
  commitAll(w.project.dir);
  w.drop("a.md");
  w.drop("named.md", "---\nto: worker\npriority: low\n---\nfor you");
  const first = await w.cli(["read"]);
  assert.equal(first.stdout, "[inbox] a.md\ntext of a.md\n");
  assert.match(first.stderr, /Holding tracked\.md: git tracks it/);
  const [{ name, text }] = JSON.parse((await w.cli(["read", "--as", "worker", "--json"])).stdout);
  const last = await w.cli(["read"]);
  assert.deepEqual([name, text, last.status, last.stdout], ["named.md", "for you", 0, ""]);
  assert.equal((await w.cli(["read", "--wait", "--timeout", "0.2s"])).status, 3);
  assert.deepEqual([w.project.waiting(), w.project.claims()], [["tracked.md"], []]);
});

test("a shell worker is listed while it waits, and its questions stay open while it works", async (t) => {
  const w = simulate(t);
  const reading = w.startCli(["read", "--wait", "--as", "worker", "--json"]);
  await w.until(async () => /^worker +reader +idle/.test((await w.cli(["peers"])).stdout));
  const asked = w.startCli(["ask", "worker", "2 + 2?"], { cwd: w.dir });
  const [{ id, question, text }] = JSON.parse((await w.settled(reading)).stdout);
  const queued = w.startCli(["ask", "worker", "3 + 3?"], { cwd: w.dir });
  await w.until(() => w.project.waiting().length === 1);
  // This is longer than any other receiver may stay away.
  await w.clock.advance(6500);
  await w.cli(["reply", id, "4"]);
  const [, command] = /pi-inbox (.*) "<answer>"\)/.exec((await w.cli(["read", "--as", "worker"])).stdout);
  await w.cli([...command.split(" "), "6"]);
  const answers = await w.settled(Promise.all([asked, queued]));
  assert.deepEqual([question, text, ...answers.map(({ stdout }) => stdout)], [true, "2 + 2?", "4\n", "6\n"]);
});

test("read --json has a long text whole, where read gives its start and end", async (t) => {
  const w = simulate(t);
  const text = "line\n".repeat(50_000).trimEnd();
  w.drop("a.log", text);
  assert.match((await w.cli(["read"])).stdout, /By reference/);
  w.drop("b.log", text);
  assert.equal((await w.json(["read"]))[0].text, text);
});
