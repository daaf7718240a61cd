import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { Child } from "../../lib/children/child.ts";
import { Pool } from "../../lib/children/pool.ts";
import { Results } from "../../lib/children/results.ts";
import { Sidecars } from "../../lib/children/sidecars.ts";
import { thisProcess } from "../../lib/store/owner.ts";
import { isRunning } from "../support/processes.ts";
import { scratch, visibleIn, write } from "../support/scratch.ts";
import { simulate } from "../support/simulated.ts";
import { standInAt } from "./parent.ts";

const fields = { label: "w", cwd: "/", model: "p/m" };

async function parent(t) {
  const w = simulate(t);
  const { session } = await w.start();
  const sidecars = new Sidecars(session.home.stateDir, "parent");
  const results = new Results(session, sidecars, () => 0);
  return { sidecars, results, newPool: () => new Pool(results, assert.fail, 8, session.queue) };
}

test("a crash between storing a result and updating the sidecar gives no second result", async (t) => {
  const { sidecars, results, newPool } = await parent(t);
  const child = sidecars.create(fields);
  sidecars.update(child.id, { active: true });
  results.store(child, { outcome: "finished", text: "done" });
  for (let start = 0; start < 2; start++) newPool().reportInterrupted();
  assert.deepEqual(visibleIn(join(sidecars.dir, ".claude-inbox")), [`${child.id}-1.md`]);
});

test("a child whose last process still runs is not given a second writer", async (t) => {
  const { sidecars, newPool } = await parent(t);
  const { id } = sidecars.create(fields);
  sidecars.update(id, { process: thisProcess() });
  let now = Date.now();
  t.mock.method(Date, "now", () => (now += 1000));
  await assert.rejects(newPool().start(id, new AbortController().signal), /Another pi is running this child/);
});

test("a sidecar in format 1 is read, and a damaged one hides no other", (t) => {
  const stateDir = scratch(t);
  const sidecars = new Sidecars(stateDir, "parent");
  const dir = join(stateDir, "sessions", "e47125968b3b7104");
  const stored = '"parent":"parent","label":"w","cwd":"/","model":"p/m","createdAt":1,"results":2,"active":false';
  write(join(dir, "s-00000001", "sidecar.json"), `{"version":1,"id":"s-00000001",${stored}}`);
  write(join(dir, "s-00000002", "sidecar.json"), "{");
  assert.deepEqual(
    sidecars.all().map(({ id, results }) => [id, results]),
    [["s-00000001", 2]],
  );
});

test("an idle child's process ends by itself, with no further result", async (t) => {
  const results = [];
  const child = new Child(standInAt(scratch(t)), { changed: (_, result) => results.push(result) }, 50);
  child.prompt("hello");
  await child.process.ended;
  assert.deepEqual(
    [results.map(({ outcome, text }) => [outcome, text]), isRunning(child.process.pid)],
    [[["finished", "said hello"]], false],
  );
});
