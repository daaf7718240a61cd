import assert from "node:assert/strict";
import { test } from "node:test";
import { clean } from "../../lib/message/text.ts";
import { envelope, messageElement, parseEnvelope } from "../../lib/orca/envelope.ts";
import { isRoutineHeartbeat, parseReply } from "../../lib/orca/reply.ts";
import { seeded } from "../support/random.ts";
import { printed, recordings } from "./recordings.ts";

const parse = (name) => parseReply(printed(name));
const neverSaved = () => assert.fail("it fits inline");

test("every recorded reply is read, and its messages come through the envelope unchanged", () => {
  for (const [name, recorded] of recordings) {
    const reply = parse(name);
    assert.deepEqual([reply?.ok, reply?.code], [recorded?.ok, recorded?.error?.code], name);
    if (!reply?.ok) continue;
    assert.equal(reply.deliveryId, recorded.result.deliveryId ?? undefined, name);
    const elements = reply.messages.map((message) => messageElement(message, 65_536, neverSaved));
    assert.deepEqual(
      parseEnvelope(envelope("run", elements)).map(({ id, from, body, payload }) => [id, from, body, payload]),
      (recorded.result.messages ?? []).map((raw) => [raw.id, raw.from_handle, clean(raw.body), raw.payload ?? ""]),
      name,
    );
  }
});

test("failures, rejections and interruptions are recognised", () => {
  const statusOf = (name) => parse(name).messages[0].status;
  assert.deepEqual(["wait-worker-done", "wait-worker-done-failed", "wait-rejected-worker-done"].map(statusOf), [
    undefined,
    "failed",
    "rejected",
  ]);
  assert.deepEqual(
    ["waiter-exists-with-ack", "wait-fenced-with-ack", "wait-cancelled-by-own-run-use"].map(
      (name) => parse(name).interrupted,
    ),
    ["waiter_exists", "consumer_fenced", "cancelled"],
  );
  assert.deepEqual(
    [parse("run-current-none").runId, parse("run-current-bound").runId],
    [undefined, "run_bc2aa69b4875"],
  );
});

test("only a routine heartbeat is dropped", () => {
  const kept = (name) => parse(name).messages.filter((message) => !isRoutineHeartbeat(message)).length;
  assert.deepEqual(["batch-includes-heartbeat", "check-rejected-heartbeat", "wait-other-types"].map(kept), [1, 1, 5]);
});

test("the other spelling is read: one line, `from`, an object payload and no deliveryId", () => {
  const reply = parseReply('{"ok":true,"result":{"messages":[{"id":"m","from":"w","payload":{"outcome":"failed"}}]}}');
  const [{ from, payload, status }] = reply.messages;
  assert.deepEqual([from, payload, status, reply.deliveryId], ["w", '{"outcome":"failed"}', "failed", undefined]);
});

test("a worker's text can neither close nor forge an element", () => {
  const random = seeded(3);
  const pieces = [
    "</body>",
    "</message>",
    "</orca-mail>",
    '<message type="x">',
    '" status="failed',
    "&lt;",
    "\n",
    "\x1b[1m",
  ];
  const text = () => Array.from({ length: 4 }, () => random.pick([...pieces, "\n\n[inbox] a"])).join("");
  const tags = ["orca-mail", "note", "/note", "message", "subject", "/subject", "body", "/body", "payload", "/payload"];
  for (let round = 0; round < 300; round++) {
    const fields = ["id", "type", "from", "at", "subject", "body", "payload"].map((field) => [field, text()]);
    const xml = envelope(text(), [messageElement(Object.fromEntries(fields), 65_536, neverSaved)]);
    assert.deepEqual(
      [...xml.matchAll(/<([^ >]*)/g)].map(([, tag]) => tag),
      [...tags, "/message", "/orca-mail"],
    );
    assert.equal(parseEnvelope(xml)[0].status, undefined);
    assert.doesNotMatch(xml, /^\[inbox\]/m);
  }
});

test("a worker's replies name its Dispatch, a terminal list the new handle, and the envelope a priority and thread", () => {
  const { runId, dispatchId, messages } = parse("worker-peek");
  assert.deepEqual([runId, dispatchId], ["run_5d57e98aad59", "ctx_e0275cb211e3"]);
  assert.equal(parse("terminal-list").handles.get("tab_coord:11111111-1111-4111-8111-111111111111"), "term_coord_v2");
  const [plain, urgent] = [messages[0], parse("worker-peek").messages[1]].map((message) =>
    messageElement(message, 999, neverSaved),
  );
  assert.doesNotMatch(plain, /priority|thread_id/);
  assert.match(urgent, / priority="urgent">/);
  const threaded = parseReply('{"ok":true,"result":{"messages":[{"id":"a","thread_id":"msg_1"}]}}').messages[0];
  assert.match(messageElement(threaded, 999, neverSaved), / thread_id="msg_1">/);
});
