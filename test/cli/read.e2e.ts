// `read` as real processes, which race with each other and can lose their pipe.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { test } from "node:test";
import { CLI, world } from "../support/world.ts";

test("read keeps what it could not write, and of several readers one gets each file", async (t) => {
  const w = await world(t);
  const [first, ...others] = ["0.md", "1.md", "2.md", "3.md"];
  const drop = (name) => w.project.drop(name, "---\nbatch: alone\n---\nx");
  drop(first);
  const deaf = spawn(process.execPath, [CLI, "read", "--wait"], { cwd: w.project.dir, env: w.env });
  deaf.stdout.destroy();
  assert.deepEqual([(await once(deaf, "exit"))[0], w.project.read(), w.project.claims()], [1, [], []]);

  const readers = [first, ...others].map(() => w.cli(["read", "--wait", "--json"]));
  others.forEach(drop);
  const read = (await Promise.all(readers)).map(({ stdout }) =>
    JSON.parse(stdout)
      .map(({ name }) => name)
      .join(),
  );
  assert.deepEqual(read.sort(), [first, ...others]);
});
