import assert from "node:assert/strict";
import { test } from "node:test";
import { CALL_MS, commandsIn, EVENT_MS, PendingRequests } from "../../lib/hosts/claude-code/plugin/hooks/requests.mjs";

/** A plugin's table, whose other side says nothing until the test answers for it. */
function plugin(t) {
  t.mock.timers.enable({ apis: ["setTimeout"] });
  const requests = new PendingRequests();
  const written = [];
  const notices = [];
  const options = { write: (request) => written.push(request), notice: (text) => notices.push(text) };
  const ask = (event, signal) => requests.ask(event, { ...options, signal });
  return { requests, written, notices, ask, tick: (ms) => t.mock.timers.tick(ms) };
}

const call = (action) => ({ type: "call", input: { action } });

test("a request that is answered in time leaves nothing behind", async (t) => {
  const { requests, written, notices, ask, tick } = plugin(t);
  const stopper = new AbortController();
  const answer = ask({ type: "prompt" }, stopper.signal);
  requests.answered(1, { text: "mail", delivery: "7" });
  stopper.abort();
  tick(CALL_MS);
  assert.deepEqual([await answer, written.length, notices], [{ text: "mail", delivery: "7" }, 1, []]);
});

test("a mailbox process that hangs costs the agent one wait, and the user is told once", async (t) => {
  const { written, notices, ask, tick } = plugin(t);
  const first = [ask({ type: "prompt" }), ask({ type: "tool ended" })];
  tick(EVENT_MS);
  assert.deepEqual(await Promise.all(first), [{ isError: true }, { isError: true }]);
  assert.deepEqual(await ask({ type: "tool ended" }), { isError: true });
  assert.match((await ask(call("ask"))).text, /Nothing was done/);
  assert.deepEqual([written.slice(2), notices.length], [[{ cancel: 1 }, { cancel: 2 }], 1]);
});

test("mail in an answer that comes too late is given back, and requests are then made again", async (t) => {
  const { requests, written, ask, tick } = plugin(t);
  void ask({ type: "prompt" });
  tick(EVENT_MS);
  requests.answered(1, { text: "mail", delivery: "7" });
  assert.deepEqual(written.at(-1), { event: { type: "refused", delivery: "7" } });
  const next = ask({ type: "prompt" });
  requests.answered(2, {});
  assert.deepEqual(await next, {});
});

test("a send that times out says that it may still be carried out", async (t) => {
  const { written, ask, tick } = plugin(t);
  const answer = ask(call("send"));
  tick(CALL_MS - 1);
  assert.equal(written.length, 1);
  tick(1);
  assert.match((await answer).text, /may still carry out/);
});

test("the wait of an ask has no limit until it is cancelled", async (t) => {
  const { written, ask, tick } = plugin(t);
  const stopper = new AbortController();
  const answer = ask(call("ask"), stopper.signal);
  tick(100 * CALL_MS);
  assert.equal(written.length, 1);
  stopper.abort();
  assert.deepEqual(written.at(-1), { cancel: 1 });
  tick(EVENT_MS);
  assert.equal((await answer).isError, true);
});

test("every wait ends when the other side has gone", async (t) => {
  const { requests, ask } = plugin(t);
  const answers = [ask(call("ask")), ask({ type: "prompt" })];
  requests.failAll();
  assert.deepEqual(await Promise.all(answers), [{ isError: true }, { isError: true }]);
});

test("a line that a wrapper around Node prints is passed over", () => {
  assert.deepEqual(commandsIn(["Using Node 22", "null", '{"type":"ready"}']), [{ type: "ready" }]);
});
