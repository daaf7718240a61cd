// `pi-inbox` as a process of its own, with its pipes and its exit code.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { until } from "../support/wait.ts";
import { CLI, world } from "../support/world.ts";

test("pi-inbox in the agent's shell carries the run's hop count", async (t) => {
  const w = await world(t);
  const other = w.newProject("other");
  await w.pi();
  w.project.drop(
    "a.md",
    `---\nhops: 7\n---\nCALL ${JSON.stringify([["bash", { command: `node ${CLI} send ../other hi` }]])}`,
  );
  assert.match(readFileSync(join(other.inbox, await until(() => other.waiting()[0])), "utf8"), /hops: 8/);
});

test("a process sends its standard input, is refused with an exit code, and prints a real pi's long answer whole", async (t) => {
  const w = await world(t);
  const answer = `[inbox] looks like a frame\n${"long ".repeat(20_000)}end`;
  w.model.script = ({ role, last }) =>
    role === "user" && last.includes("(To answer") && { calls: [["inbox", { action: "reply", message: answer }]] };
  await w.pi({ args: ["--name", "expert"] });
  assert.deepEqual(await w.cli(["ask", "expert"], { input: "from\nstdin\n" }), {
    status: 0,
    stdout: `${answer}\n`,
    stderr: "",
  });
  assert.equal(w.timesStored("from\nstdin"), 1);
  const refused = await w.cli(["send", "nobody", "hi"]);
  assert.deepEqual([refused.status, refused.stdout], [4, ""]);
  assert.match(refused.stderr, /No running session or project is called "nobody"/);
});
