// What waits for the person, with no screen.
import assert from "node:assert/strict";
import { test } from "node:test";
import { simulate } from "../../support/simulated.ts";

test("top --json and list user show a question, and show has the person's reply", async (t) => {
  const w = simulate(t);
  const asked = w.startCli(["ask", "user", "Ship it?", "--from", "deploy"]);
  await w.until(async () => (await w.json(["top"])).forYou.length === 1);
  const [, id] = /deploy asks +Ship it\? +(\w{8})\n/.exec((await w.cli(["list", "user"], { cwd: w.dir })).stdout);
  await w.cli(["reply", id, "Go."], { cwd: w.newProject("elsewhere").dir, isTyped: true });
  assert.deepEqual(await w.settled(asked), { status: 0, stdout: "Go.\n", stderr: "" });
  assert.match(
    (await w.cli(["show", id])).stdout,
    /deploy asks user · answered.*\n\nShip it\?\n\n.*user → a script.*\n\nGo\.\n$/s,
  );
});
