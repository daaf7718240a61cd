// Every way in which a question could be left open or end untruly.

import assert from "node:assert/strict";
import { readFileSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { log, show } from "../../lib/reports/log.ts";
import { askAsScript } from "../../lib/session/script.ts";
import { needs } from "../support/platform.ts";
import { SPECS, simulate } from "../support/simulated.ts";

const question = (project, text = "Do the tests pass?") =>
  `---\nexpects: reply\nreply-to: ${project.dir}\n---\n${text}`;
const bodies = (w, project) => w.textsIn(project).map((text) => text.split("\n---\n").at(-1));
const script = (w, cwd, more) => w.script({ cwd, name: "script", ...more });
const ask = (agent, to, more) => agent.call({ action: "ask", to, message: "?", timeoutSeconds: 0, ...more });

for (const spec of SPECS.filter(({ wakes }) => wakes !== "never")) {
  async function withWork(t) {
    const w = simulate(t, { backgroundSeconds: 20 });
    const [agent, asker] = [await w.start(spec), w.newProject("asker").withInbox()];
    await agent.tell({ type: "background", tasks: { old: "a dev server from before" } });
    await w.clock.advance(5);
    await agent.woken(() => w.drop("q.md", question(asker)));
    await agent.tell({ type: "background", tasks: { old: "a dev server from before", new: "npm test" } });
    await agent.finish("I will report.");
    await w.clock.advance(10_000);
    assert.deepEqual(
      [bodies(w, asker), w.peer().state, w.peer().detail],
      [[], "working", "in the background, npm test"],
    );
    return { w, agent, asker };
  }

  test(`${spec.label}: the words after the question's background work are its answer`, async (t) => {
    const { w, agent, asker } = await withWork(t);
    assert.match(await agent.woken(() => agent.tell({ type: "background", tasks: { old: "" } })), /work has ended/);
    await agent.finish("All pass.");
    assert.deepEqual(bodies(w, asker), ["All pass."]);
  });

  test(`${spec.label}: work that never ends is waited for only so long, and is named`, async (t) => {
    const { w, asker } = await withWork(t);
    await w.clock.advance(12_000);
    assert.deepEqual(bodies(w, asker), [
      "I will report.\n\n(Still running, so this may not be its final word: npm test.)",
    ]);
  });
}

async function pair(t) {
  const w = simulate(t);
  const web = await w.start(SPECS[0], { name: "web" });
  const api = await w.start(SPECS[0], { name: "api", project: w.newProject("api") });
  await web.type();
  return { w, web, api };
}

test("a sub-agent gets its own answer once, and one that will not wait is told before anything is sent", async (t) => {
  const { w, web, api } = await pair(t);
  const call = (more) =>
    web.window.handle({ type: "call", isSubagent: true, input: { action: "ask", to: "api", message: "?", ...more } });
  assert.match((await call({ timeoutSeconds: 0 })).text, /^Nothing was sent/);
  const asked = call();
  await api.woken();
  await api.finish("forty-two");
  assert.match((await w.settled(asked)).text, /^forty-two$/m);
  await web.idle();
  assert.deepEqual([w.timesHeard("forty-two"), w.project.claims(), api.runs.length], [0, [], 1]);
});

test("with two windows on one session, the one that asked gets the answer, and neither ends the other's question", async (t) => {
  const { w, web, api } = await pair(t);
  await api.woken(() => ask(web, "api"));
  await api.tell({ type: "model spoke" });
  const others = await Promise.all([web, api].map(({ id, name, project }) => w.start(SPECS[0], { id, name, project })));
  await others[1].type();
  await others[1].finish("something else");
  assert.deepEqual(w.project.waiting(), []);
  assert.match(await api.call({ action: "reply", message: "8080" }), /^Queued for web/);
  await others[0].idle();
  await web.idle();
  assert.deepEqual([others[0].heard, w.timesHeard("8080")], ["", 1]);
  assert.equal((await script(w, w.dir).send("*", { message: "to all" })).length, 2);
});

test("two senders that use one file name each get the answer to the id that the model was shown", async (t) => {
  const w = simulate(t);
  const agent = await w.start();
  const senders = ["one", "two"].map((name) => w.newProject(name).withInbox());
  for (const sender of senders) {
    await agent.woken(() => w.drop("ask.md", question(sender)));
    await agent.finish();
    rmSync(sender.inbox, { recursive: true });
  }
  await agent.type();
  const ids = [...agent.heard.matchAll(/ id "(.*?)"/g)].map(([, id]) => id);
  for (const index of [1, 0]) await agent.call({ action: "reply", id: ids[index], message: `for ${index}` });
  assert.deepEqual(
    senders.flatMap((sender) => bodies(w, sender)),
    ["for 0", "for 1"],
  );
});

for (const [way, strike, cause] of [
  ["its file is deleted", (far) => rmSync(join(far.inbox, far.waiting()[0])), /was deleted before it was read/],
  ["its folder is deleted", (far) => rmSync(far.dir, { recursive: true }), /was deleted before it was read/],
  [
    "it is discarded by hand",
    (far, [name] = far.waiting()) => renameSync(join(far.inbox, name), far.drop(`.read/.discarded/${name}`)),
    /was discarded before it was read/,
  ],
]) {
  test(
    `a question to a folder where nobody runs says so at once, and fails when ${way}`,
    needs("births"),
    async (t) => {
      const { w, web } = await pair(t);
      const far = w.newProject("far");
      assert.match(await ask(web, far.dir, { timeoutSeconds: 300 }), /nobody is running there.*will come as mail/);
      await w.clock.advance(10_000);
      assert.deepEqual(w.project.waiting(), []);
      strike(far);
      await w.clock.advance(10_000);
      assert.deepEqual(
        bodies(w, w.project).map((text) => cause.test(text)),
        [true],
      );
    },
  );
}

test("a question whose answer is deleted unread ends", needs("births"), async (t) => {
  const { w, web, api } = await pair(t);
  await api.woken(() => ask(web, "api"));
  await api.finish();
  rmSync(join(w.project.inbox, w.project.waiting()[0]));
  await w.clock.advance(10_000);
  assert.deepEqual(bodies(w, w.project), ["Its answer was deleted before it was read. Ask again if you need to."]);
});

test("a question ends when its conversation is left with no word, although the process lives", async (t) => {
  const { w, web, api } = await pair(t);
  await api.woken(() => ask(web, "api"));
  await api.tell({ type: "model spoke" });
  await api.session.close(true);
  w.openHome().presence.withdraw(api.session.presence());
  await w.clock.advance(10_000);
  assert.match(bodies(w, w.project).join(), /^api left the conversation/);
});

test("a question whose receipt comes after its run has ended still ends", async (t) => {
  const w = simulate(t);
  const [agent, asker] = [await w.start(), w.newProject("asker").withInbox()];
  agent.stores = false;
  const text = await agent.woken(() => w.drop("q.md", question(asker)));
  await agent.finish("Yes.", { mayStillStore: true });
  agent.writer.given(agent.transcript, text);
  await w.clock.advance(3000);
  assert.deepEqual(bodies(w, asker), ["Yes."]);
});

test("the answer to a script that has given up prompts nobody, and show and log have it", async (t) => {
  const { w, api } = await pair(t);
  const asker = script(w, w.dir);
  const asked = askAsScript(asker, "api", { message: "?" }, { timeoutSeconds: 0.05 });
  await api.woken();
  assert.equal((await w.settled(asked)).end, "timeout");
  await api.finish("LGTM");
  await api.idle();
  const [{ state, replies }] = await log(asker, {});
  assert.deepEqual([api.runs.length, state], [1, "finished"]);
  assert.match((await show(asker, replies[0].id, 1000)).text, /LGTM/);
});

test("the late answer to a command in an agent's shell goes to that agent", async (t) => {
  const { w, web, api } = await pair(t);
  const asked = askAsScript(
    script(w, w.dir, { env: { PI_SESSION_ID: web.id } }),
    "api",
    { message: "?" },
    { timeoutSeconds: 0.05 },
  );
  await api.woken();
  await w.settled(asked);
  await api.finish("LGTM");
  await web.idle();
  assert.match(web.heard, /LGTM/);
});

test("a script still gets its answer when the date has jumped past its time", async (t) => {
  const { w, api } = await pair(t);
  const asked = askAsScript(script(w, w.dir), "api", { message: "?" }, { timeoutSeconds: 60 });
  await api.woken();
  w.clock.dateAheadMs = 3_600_000;
  await api.finish("LGTM");
  await api.idle();
  assert.deepEqual([(await w.settled(asked)).body, api.runs.length], ["LGTM", 1]);
});

test("mail that is both low and alone is delivered", async (t) => {
  const w = simulate(t);
  const agent = await w.start();
  const [{ path }] = await script(w, w.project.dir).send(".", { message: "x", low: true, alone: true });
  assert.match(readFileSync(path, "utf8"), /priority: low/);
  await agent.woken();
});
