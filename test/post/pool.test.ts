// `any` gives a message to the first idle session of the repository.

import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { needs } from "../support/platform.ts";
import { visibleIn } from "../support/scratch.ts";
import { SPECS } from "../support/simulated.ts";
import { simulateTeam } from "../support/team.ts";

const WOKEN = SPECS.filter(({ wakes }) => wakes !== "never");
const askAny = (lead, message) => lead.call({ action: "ask", to: "any", message, timeoutSeconds: 0 });
const taskOf = (agent) => /task \d+\./.exec(agent.runs.at(-1).join())[0];

test(
  "ten tasks over three worktrees run side by side, each once, although a worker is killed before it stores one",
  needs("git"),
  async (t) => {
    const { w, worktree } = simulateTeam(t);
    const lead = await w.start(SPECS[0], { name: "lead" });
    const workers = [];
    for (const name of ["pay", "api", "ui"]) workers.push(await w.start(SPECS[0], { project: worktree(name) }));
    const [doomed, ...survivors] = workers;
    doomed.stores = false;
    const tasks = Array.from({ length: 10 }, (_, index) => `task ${index}.`);
    for (const task of tasks) await askAny(lead, task);
    await w.until(() => workers.every(({ runs }) => runs.length === 1));
    assert.equal(new Set(workers.map(taskOf)).size, 3);
    await doomed.kill();
    await w.until(async () => {
      for (const agent of survivors) if (agent.isRunning) await agent.finish(`result of ${taskOf(agent)}`);
      if (lead.isRunning) await lead.finish();
      return tasks.every((task) => lead.heard.includes(`result of ${task}`));
    });
    const runs = survivors.flatMap((agent) => agent.runs.map((run) => run.join().match(/task \d+\./g)));
    assert.deepEqual(
      runs.sort(),
      tasks.map((task) => [task]),
    );
    assert.doesNotMatch(lead.heard, /asks #|failed #/);
  },
);

for (const spec of WOKEN) {
  test(
    `${spec.label}: it takes a task from the pool when it is idle, and the log names it`,
    needs("git"),
    async (t) => {
      const { w, worktree } = simulateTeam(t);
      const worker = await w.start(spec, { project: worktree("pay") });
      await worker.type();
      const asking = w.startCli(["ask", "any", "Which port?"]);
      await w.clock.advance(3000);
      assert.equal(w.timesHeard("Which port?"), 0);
      await worker.woken(() => worker.finish());
      await worker.finish("8080");
      assert.equal((await w.settled(asking)).stdout, "8080\n");
      assert.equal((await w.json(["log"]))[0].to, "shop-pay");
    },
  );
}

test("a task that waits shows in log, top, list and doctor, and can be cancelled", needs("git"), async (t) => {
  const { w, worktree } = simulateTeam(t);
  const { id } = await w.json(["ask", "any", "Fix the build.", "--no-wait"]);
  const standing = ({ to, state }) => [to, state];
  for (const items of [await w.json(["log"]), await w.json(["log", "main"]), (await w.json(["top"])).traffic])
    assert.deepEqual(items.map(standing), [["any", "waiting"]]);
  assert.equal((await w.json(["list", "any"]))[0].id, id);
  assert.match((await w.cli(["doctor"])).stdout, /any: No session .* in this repository.*"Fix the build\."/s);
  assert.equal((await w.json(["cancel", id])).cancelled, true);
  const worker = await w.start(SPECS[0], { project: worktree("pay") });
  await worker.idle();
  assert.deepEqual([worker.runs, (await w.cli(["wait", id])).status], [[], 5]);
});

test(
  "the sender takes no task of its own, whether sent from its shell or in an earlier conversation",
  needs("git"),
  async (t) => {
    const { w } = simulateTeam(t);
    const spec = WOKEN.find(({ sessionVariable }) => sessionVariable);
    const lead = await w.start(spec, { name: "lead" });
    await w.cli(["send", "any", "from the shell"], { env: { [spec.sessionVariable]: lead.id } });
    assert.match(await askAny(lead, "by the tool"), /no other session of this repository is running/);
    lead.id = "a-new-conversation";
    await lead.reopen();
    await lead.idle(10_000);
    assert.deepEqual(lead.runs, []);
  },
);

test(
  "low mail in a worker's own inbox goes along with a task, and starts no run before it",
  needs("git"),
  async (t) => {
    const { w, worktree } = simulateTeam(t);
    const worker = await w.start(SPECS[0], { project: worktree("pay") });
    await w.cli(["send", "feat/pay", "By the way.", "--low"]);
    assert.match(await worker.woken(() => w.cli(["send", "any", "The task."])), /The task\..*By the way\./s);
  },
);

test(
  "a session of another repository takes no task, and outside a repository nothing is sent",
  needs("git"),
  async (t) => {
    const { w } = simulateTeam(t);
    const elsewhere = w.newProject("elsewhere");
    const stranger = await w.start(SPECS[0], { project: elsewhere });
    await w.cli(["send", "any", "for the team"]);
    const { status, stderr } = await w.cli(["send", "any", "text"], { cwd: elsewhere.dir });
    await stranger.idle();
    assert.deepEqual([status, stranger.runs, (await w.json(["log"])).length], [4, [], 1]);
    assert.match(stderr, /first idle session of this git repository, and .*elsewhere is in none/);
  },
);

test("a session that is called any wins", needs("git"), async (t) => {
  const { w } = simulateTeam(t);
  const [member, named] = [await w.start(), await w.start(SPECS[0], { project: w.newProject("other"), name: "any" })];
  await named.woken(() => w.cli(["send", "any", "by name"]));
  assert.deepEqual(member.runs, []);
});

test("prune removes a pool that nobody uses, and keeps one in which a task waits", needs("git"), async (t) => {
  const { w } = simulateTeam(t);
  const { id } = await w.json(["send", "any", "text"]);
  const pruned = async () => {
    w.clock.dateAheadMs += 2 * 86_400_000;
    await w.cli(["prune", "--older-than", "1d"]);
    return visibleIn(join(w.openHome().stateDir, "pools")).length;
  };
  assert.equal(await pruned(), 1);
  await w.cli(["cancel", id]);
  assert.equal(await pruned(), 0);
});

test(
  "a worker's mail for any goes to the pool, and is no note to the lead whose task it has",
  needs("git"),
  async (t) => {
    const { w, worktree } = simulateTeam(t);
    const lead = await w.start(SPECS[0], { name: "lead" });
    const worker = await w.start(SPECS[0], { project: worktree("pay") });
    await worker.woken(() => askAny(lead, "Build it."));
    await lead.type();
    const other = await w.start(SPECS[0], { project: worktree("api") });
    assert.match(await other.woken(() => worker.call({ action: "send", to: "any", message: "Lint it." })), /Lint it/);
  },
);

for (const name of ["lead", undefined]) {
  test(
    `a lead ${name ? "with" : "without"} a name takes none of its own tasks after a restart`,
    needs("git"),
    async (t) => {
      const { w } = simulateTeam(t);
      const lead = await w.start(SPECS[0], { name });
      await askAny(lead, "task 1.");
      await lead.quit();
      const restarted = await w.start(SPECS[0], { name });
      await restarted.idle();
      assert.deepEqual(restarted.runs, []);
    },
  );
}

test("a worker takes no second task while its first waits for background work", needs("git"), async (t) => {
  const { w, worktree } = simulateTeam(t);
  w.configure({ sweepSeconds: 600 });
  const ids = [];
  for (const task of ["task 1.", "task 2."]) ids.push((await w.json(["ask", "any", task, "--no-wait"])).id);
  const worker = await w.start(SPECS[0], { project: worktree("pay") });
  await w.until(() => worker.isRunning);
  await w.clock.advance(1000);
  await worker.tell({ type: "background", tasks: { a: "npm test" } });
  await worker.finish("The tests are running.");
  await w.clock.advance(3000);
  assert.equal(w.timesHeard("task 2."), 0);
  await worker.woken(() => worker.tell({ type: "background", tasks: {} }));
  await worker.finish("first result");
  await w.clock.advance(3000);
  assert.equal(taskOf(worker), "task 2.");
  await worker.finish("second result");
  const answers = [await w.json(["wait", ids[0]]), await w.json(["wait", ids[1]])].map(({ answer }) => answer);
  assert.deepEqual(answers, ["first result", "second result"]);
});

test("read takes a task from the pool only if it waits for mail", needs("git"), async (t) => {
  const { w } = simulateTeam(t);
  await w.cli(["send", "any", "The task."]);
  assert.deepEqual(await w.json(["read"]), []);
  assert.equal((await w.json(["read", "--wait"]))[0].text, "The task.");
});
