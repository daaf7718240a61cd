import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { test } from "node:test";
import { jsonOf } from "../support/pair.ts";
import { commitAll } from "../support/scratch.ts";
import { sleep, until } from "../support/wait.ts";
import { CLI, world } from "../support/world.ts";

test("read prints what waits once, leaves what is held or another's, and keeps what it could not write", async (t) => {
  const w = await world(t);
  w.project.drop("tracked.md");
  commitAll(w.project.dir);
  w.project.drop("a.md");
  w.project.drop("named.md", "---\nto: worker\npriority: low\n---\nfor you");
  const deaf = spawn(process.execPath, [CLI, "read"], { cwd: w.project.dir, env: w.env });
  deaf.stdout.destroy();
  assert.deepEqual([(await once(deaf, "exit"))[0], w.project.read(), w.project.claims()], [1, [], []]);

  const first = await w.cli(["read"]);
  assert.equal(first.stdout, "[inbox] a.md\ntext of a.md\n");
  assert.match(first.stderr, /Holding tracked\.md: git tracks it/);
  const [{ name, text }] = await jsonOf(w.cli(["read", "--as", "worker", "--json"]));
  const last = await w.cli(["read"]);
  assert.deepEqual([name, text, last.status, last.stdout], ["named.md", "for you", 0, ""]);
  assert.equal((await w.cli(["read", "--wait", "--timeout", "0.2s"])).status, 3);
  assert.deepEqual([w.project.waiting(), w.project.claims()], [["tracked.md"], []]);
});

test("a shell worker is listed while it waits, and its questions stay open while it works", async (t) => {
  const w = await world(t);
  const reading = jsonOf(w.cli(["read", "--wait", "--as", "worker", "--json"]));
  await until(async () => /^worker +reader +idle/.test((await w.cli(["peers"])).stdout));
  const asked = w.cli(["ask", "worker", "2 + 2?"], { cwd: w.home });
  const [{ id, question, text }] = await reading;
  const queued = w.cli(["ask", "worker", "3 + 3?"], { cwd: w.home });
  // Longer than any other receiver may stay away.
  await sleep(6500);
  await w.cli(["reply", id, "4"]);
  const [, command] = /pi-inbox (.*) "<answer>"\)/.exec((await w.cli(["read", "--as", "worker"])).stdout);
  await w.cli([...command.split(" "), "6"]);
  assert.deepEqual([question, text, (await asked).stdout, (await queued).stdout], [true, "2 + 2?", "4\n", "6\n"]);
});

test("of several readers, one gets each file", async (t) => {
  const w = await world(t);
  const names = Array.from({ length: 6 }, (_, index) => `${index}.md`);
  const readers = names.map(() => jsonOf(w.cli(["read", "--wait", "--json"])));
  for (const name of names) w.project.drop(name, "---\nbatch: alone\n---\nx");
  assert.deepEqual((await Promise.all(readers)).map((mail) => mail.map(({ name }) => name).join()).sort(), names);
});
