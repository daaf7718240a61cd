// Questions, outcomes, reply matching and the loop guard, between simulated agents.
import assert from "node:assert/strict";
import { test } from "node:test";
import { SPECS, simulate } from "../support/simulated.ts";

async function pair(t, settings) {
  const w = simulate(t, settings);
  const web = await w.start(SPECS[0], { name: "web" });
  const api = await w.start(SPECS[0], { name: "api", project: w.newProject("api") });
  await web.type();
  /** Resolves once api is working on the question. */
  const ask = (message = "Which port?") =>
    api.woken(() => web.call({ action: "ask", to: "api", message, timeoutSeconds: 0 }));
  return { w, web, api, ask, toWeb: () => w.textsIn(w.project) };
}

test("a reply with no id answers the open question, and no outcome follows", async (t) => {
  const { w, web, api, ask, toWeb } = await pair(t);
  await ask();
  assert.equal(web.status, "📬 asked api");
  await api.call({ action: "reply", message: "8080" });
  await api.finish();
  assert.deepEqual(
    toWeb().map((text) => /^in-reply-to: .*^8080$/ms.test(text)),
    [true],
  );
  await web.idle();
  assert.deepEqual([w.timesHeard("8080"), web.status], [1, undefined]);
});

test("with two questions open, a reply needs an id, and the other question gets its outcome", async (t) => {
  const { w, web, api, toWeb } = await pair(t);
  await api.type();
  for (const subject of ["first", "second"])
    await web.call({ action: "ask", to: "api", subject, message: "?", timeoutSeconds: 0 });
  await api.woken(() => api.finish());
  const [, id] = /^- (\S+) .*second/m.exec(await api.call({ action: "reply", message: "yes" }));
  await api.call({ action: "reply", id, message: "yes" });
  await api.finish("closing words");
  await w.clock.advance(2000);
  assert.deepEqual(
    toWeb().map((text) => text.split("---\n").at(-1)),
    ["yes", "closing words"],
  );
});

for (const [ending, end, cause] of [
  ["Esc", (api) => api.finish("", { ending: "aborted" }), /The user stopped its run/],
  ["another program's abort", (api) => api.finish("", { ending: "interrupted" }), /Another program stopped/],
  ["quit", (api) => api.quit(), /Its session ended/],
  ["a death", (api) => api.tell({ type: "model spoke" }).then(() => api.kill()), /api died before it answered/],
]) {
  test(`${ending} ends the question once, with its cause`, async (t) => {
    const { w, api, ask, toWeb } = await pair(t);
    await ask();
    await end(api);
    await w.clock.advance(10_000);
    assert.deepEqual(
      toWeb().map((text) => [/^outcome: failed$/m.test(text), cause.test(text)]),
      [[true, true]],
    );
  });
}

test("a failed run is asked to go on five times, and only then is the question failed", async (t) => {
  const { w, api, ask, toWeb } = await pair(t);
  await ask();
  for (let run = 1; run <= 6; run++) {
    await w.until(() => api.isRunning, 1000);
    assert.deepEqual(toWeb(), []);
    await api.finish("", { ending: "error", cause: "HTTP 503" });
  }
  assert.match(toWeb().join(), /Its run failed 6 times: HTTP 503/);
});

test("an agent that waits for an answer of its own has not finished", async (t) => {
  const { w, api, ask, toWeb } = await pair(t);
  const db = await w.start(SPECS[0], { name: "db", project: w.newProject("db") });
  await ask();
  await db.woken(() => api.call({ action: "ask", to: "db", message: "And you?", timeoutSeconds: 0 }));
  await api.finish("I will find out.");
  await w.clock.advance(5000);
  assert.deepEqual(toWeb(), []);
  await api.woken(() => db.finish("5432"));
  await api.finish("It is 5432.");
  assert.match(toWeb().join(), /^It is 5432\.$/m);
});

test("a question whose only receiver quits before reading it ends, and says that it still waits", async (t) => {
  const { w, web, api, toWeb } = await pair(t);
  await api.type();
  await web.call({ action: "ask", to: "api", message: "?", timeoutSeconds: 0 });
  await api.quit();
  await w.clock.advance(4000);
  assert.deepEqual(toWeb(), []);
  await w.clock.advance(3000);
  assert.match(toWeb().join(), /has quit or died\. The question still waits/);
});

for (const [doing, passes] of [
  ["chatter", 3],
  ["work", 21],
]) {
  test(`with maxHops 2, ${doing} is held after ${passes} passes, and every report says so`, async (t) => {
    const { w, web, api } = await pair(t, { maxHops: 2 });
    let [from, to, count] = [web, api, 0];
    for (; ; [from, to] = [to, from], count++) {
      if (doing === "work") await from.useTool();
      if (/^Held/.test(await from.call({ action: "send", to: to.name, message: "thanks" }))) break;
      await from.finish();
      await w.until(() => to.isRunning);
    }
    assert.equal(count, passes);
    assert.match(await from.call({ action: "send", to: to.name, message: "again" }), /^Not sent/);
    await w.clock.advance(2000);
    const [[, ...judgement]] = await w.states(to.project);
    assert.deepEqual([judgement, to.status], [["held", "loop"], "📬 1 held"]);
  });
}

test("a typed prompt starts the count afresh, and an answer always passes", async (t) => {
  const { w, web, api, ask, toWeb } = await pair(t, { maxHops: 0 });
  await ask();
  assert.match(await api.call({ action: "reply", message: "8080" }), /^Queued/);
  await web.woken(() => web.finish());
  await web.finish();
  await web.type();
  assert.match(await web.call({ action: "send", to: "api", message: "more" }), /^Queued/);
  assert.deepEqual([w.timesHeard("8080"), toWeb()], [1, []]);
});
