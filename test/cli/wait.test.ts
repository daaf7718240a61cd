// `ask --no-wait` prints an id, and `wait` collects the answer at any later time.

import assert from "node:assert/strict";
import { rmSync } from "node:fs";
import { test } from "node:test";
import { SPECS, simulate } from "../support/simulated.ts";

const askNoWait = async (w, to, options) => {
  const { status, stdout } = await w.cli(["ask", to, `for ${to}`, "--no-wait"], options);
  assert.deepEqual([status, /^\w{8}\n$/.test(stdout)], [0, true]);
  return stdout.trim();
};
const startIn = (w, name, spec) => w.start(spec, { name, project: w.newProject(name) });

test("an answer that came long ago is printed, as often as it is asked for, also when its project has gone", async (t) => {
  const w = simulate(t);
  const api = await startIn(w, "api");
  const id = await askNoWait(w, "api");
  await w.until(() => api.isRunning);
  await api.call({ action: "send", to: "pi-inbox", message: "A note." });
  await api.finish("8080");
  await api.quit();
  rmSync(api.project.dir, { recursive: true });
  w.clock.dateAheadMs = 30 * 86_400_000;
  assert.deepEqual(await w.cli(["wait", id]), { status: 0, stdout: "A note.\n\n8080\n", stderr: "" });
  const { state, from, outcome } = await w.json(["wait", id, "--timeout", "0"]);
  assert.deepEqual([state, from, outcome], ["answered", "api", "finished"]);
});

test("each answer is printed as it comes, and the exit code tells of the worst ending", async (t) => {
  const w = simulate(t);
  const agents = [await startIn(w, "api"), await startIn(w, "web"), await startIn(w, "db")];
  const ids = [];
  for (const agent of agents) await agent.woken(async () => ids.push(await askNoWait(w, agent.name)));
  const [api, web, db] = agents;
  const waiting = w.startCli(["wait", ...ids]);
  for (const end of [() => web.finish("second"), () => api.finish("first"), () => db.kill()]) {
    await w.clock.advance(2000);
    await end();
  }
  const { status, stdout, stderr } = await w.settled(waiting);
  assert.deepEqual([status, stdout], [5, `#${ids[1]} web:\nsecond\n\n#${ids[0]} api:\nfirst\n\n`]);
  assert.match(stderr, new RegExp(`#${ids[2]} db: db died before it answered`));
  const lines = (await w.cli(["wait", ...ids, "--json"])).stdout.trim().split("\n");
  assert.deepEqual(lines.map((line) => JSON.parse(line).state).sort(), ["answered", "answered", "unanswered"]);
});

test("a wait that times out exits with 3, and the answer to ask --timeout 0 can be collected too", async (t) => {
  const w = simulate(t);
  const api = await startIn(w, "api");
  const { status, stdout } = await w.cli(["ask", "api", "Which port?", "--timeout", "0", "--json"]);
  const { id } = JSON.parse(stdout);
  await w.until(() => api.isRunning);
  const early = await w.cli(["wait", id, "--timeout", "2"]);
  assert.deepEqual([status, early.status], [3, 3]);
  assert.match(early.stderr, /It has been read: api is working/);
  await api.finish("8080");
  assert.equal((await w.cli(["wait", id])).stdout, "8080\n");
});

test("an unknown id, or one of a message that is no question, is named before anything is waited for", async (t) => {
  const w = simulate(t);
  const [question, { id }] = [await askNoWait(w, "."), await w.json(["send", ".", "text"])];
  const [unknown, plain] = [await w.cli(["wait", question, "nosuchid"]), await w.cli(["wait", id])];
  assert.deepEqual([unknown.status, plain.status, (await w.cli(["wait"])).status], [1, 1, 2]);
  assert.match(unknown.stderr + plain.stderr, /No question with the id "nosuchid".*is no question/s);
});

test("a question to the person stays open without its script, and their answer is collected", async (t) => {
  const w = simulate(t);
  const id = await askNoWait(w, "user");
  await w.clock.advance(60_000);
  assert.equal((await w.cli(["reply", id, "Yes."], { isTyped: true })).status, 0);
  assert.deepEqual(await w.cli(["wait", id]), { status: 0, stdout: "Yes.\n", stderr: "" });
});

async function leadWithShell(w) {
  const spec = SPECS.find(({ sessionVariable }) => sessionVariable);
  const lead = await w.start(spec, { name: "lead" });
  await lead.type();
  return { lead, shell: { env: { [spec.sessionVariable]: lead.id } } };
}

test("an agent that asks and waits in its shell gets the answer once", async (t) => {
  const w = simulate(t);
  const [api, { lead, shell }] = [await startIn(w, "api"), await leadWithShell(w)];
  const id = await askNoWait(w, "api", shell);
  assert.match(await lead.call({ action: "list" }), new RegExp(`${id} to api`));
  await w.until(() => api.isRunning);
  await api.finish("8080");
  assert.equal((await w.cli(["wait", id], shell)).stdout, "8080\n");
  await lead.idle();
  assert.deepEqual([w.timesHeard("8080"), /You wait/.test(await lead.call({ action: "list" }))], [0, false]);
});

test("a wait in another shell shows an agent's answer, and leaves it to that agent", async (t) => {
  const w = simulate(t);
  const [api, { lead, shell }] = [await startIn(w, "api"), await leadWithShell(w)];
  const id = await askNoWait(w, "api", shell);
  await w.until(() => api.isRunning);
  await api.finish("8080");
  assert.equal((await w.cli(["wait", id])).stdout, "8080\n");
  await lead.idle();
  assert.equal(w.timesHeard("8080"), 1);
});

test("an agent learns of the death of a worker that it asked from its shell", async (t) => {
  const w = simulate(t);
  const [api, { lead, shell }] = [await startIn(w, "api"), await leadWithShell(w)];
  const id = await askNoWait(w, "api", shell);
  await w.until(() => api.isRunning);
  await w.clock.advance(1000);
  await api.kill();
  const { status, stderr } = await w.cli(["wait", id], shell);
  assert.deepEqual([status, /api died/.test(stderr)], [5, true]);
  await lead.idle();
  assert.equal(w.timesHeard("api died"), 0);
});

test("a wait with no time-out to spare still learns that the worker has died", async (t) => {
  const w = simulate(t);
  const api = await startIn(w, "api");
  const id = await askNoWait(w, "api");
  await w.clock.advance(3000);
  await api.kill();
  const { status, stderr } = await w.cli(["wait", id, "--timeout", "0"]);
  assert.deepEqual([status, /api died/.test(stderr)], [5, true]);
});

test("a wait for a question that its agent has taken back ends at once", async (t) => {
  const w = simulate(t);
  const lead = await w.start();
  await lead.call({ action: "ask", to: w.newProject("api").dir, message: "Which port?" });
  const [{ id }] = await w.json(["log"]);
  await lead.call({ action: "cancel", id });
  assert.equal((await w.cli(["wait", id, "--timeout", "0"])).status, 5);
});

for (const [ending, end, expected] of [
  ["its result", (worker) => worker.finish("8080"), /^0 8080/],
  ["its death", (worker) => worker.kill(), /^5 .*api died/],
]) {
  test(`after a worker has quit with a task unread, a later wait gets the next worker's ${ending}`, async (t) => {
    const w = simulate(t);
    const first = await startIn(w, "api");
    await first.type();
    const id = await askNoWait(w, "api");
    await first.quit();
    assert.match((await w.cli(["wait", id])).stderr, new RegExp(`still waits, and pi-inbox wait ${id} collects`));
    const waiting = w.startCli(["wait", id]);
    const second = await w.start(SPECS[0], { name: "api", project: first.project });
    await w.clock.advance(3000);
    await end(second);
    const { status, stdout, stderr } = await w.settled(waiting);
    assert.match(`${status} ${stdout}${stderr}`, expected);
  });
}
