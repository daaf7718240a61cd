import assert from "node:assert/strict";
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { addressingFor } from "../../lib/ledger/recipient.ts";
import { parseAddress } from "../../lib/message/address.ts";
import { formatHeaders } from "../../lib/message/headers.ts";
import { parseMessage } from "../../lib/message/message.ts";
import { scriptName } from "../../lib/message/names.ts";
import { resolveAddress } from "../../lib/post/address.ts";
import { needs } from "../support/platform.ts";
import { commitAll, scratch } from "../support/scratch.ts";
import { simulate } from "../support/simulated.ts";

const uuid = (end) => `0199c3aa-0000-7000-8000-0000${end.repeat(8)}`;

function setUp(t) {
  const root = scratch(t);
  for (const dir of ["a/web", "b/web", "api", "c#sharp", "src", "quiet/.claude-inbox"])
    mkdirSync(join(root, dir), { recursive: true });
  const peers = [
    ["1", "Planner", "a/web"],
    ["2", "twin", "b/web"],
    ["3", "twin", "api"],
    ["4", "fix/login #2", "api"],
  ].map(([end, name, dir]) => ({ id: uuid(end), name, project: join(root, dir), busy: false }));
  return (address, isReply) => {
    const { project, to, readers } = resolveAddress(
      parseAddress(address),
      { cwd: root, project: root, peers, recentlyNamed: () => [] },
      isReply,
    );
    return [project.slice(root.length + 1).replaceAll("\\", "/"), to, readers.length];
  };
}

for (const [address, expected] of [
  ["planner", ["a/web", "Planner", 1]],
  ["22222222", ["b/web", "22222222", 1]],
  [uuid("3"), ["api", "33333333", 1]],
  ["fix/login #2", ["api", "44444444", 1]],
  ["api", ["api", undefined, 2]],
  ["./api/", ["api", undefined, 2]],
  ["./api#twin", ["api", "twin", 1]],
  ["./src", ["src", undefined, 0]],
  ["quiet", ["quiet", undefined, 0]],
  ["./quiet#later", ["quiet", "later", 0]],
  ["./c#sharp", ["c#sharp", undefined, 0]],
  ["./c#sharp#x", ["c#sharp", "x", 0]],
]) {
  test(`${address} leads to ${expected[0]}`, (t) => assert.deepEqual(setUp(t)(address), expected));
}

for (const [address, error] of [
  ["plannr", /No running session or project is called "plannr".*Planner/s],
  ["src", /No running session or project/],
  ["./missing", /There is no folder/],
  ["./missing#x", /There is no folder/],
  ["twin", /ambiguous.*22222222.*33333333/s],
  ["0199c3aa", /ambiguous/],
  ["web", /ambiguous.*a.web, .*b.web/],
  ["./api#typo", /No session called "typo".*twin/s],
  [" ", /No target/],
]) {
  test(`"${address}" is refused, with the candidates`, (t) => assert.throws(() => setUp(t)(address), error));
}

test("a reply may be for a session that has gone", (t) => {
  assert.deepEqual(setUp(t)("./api#gone", true), ["api", "gone", 2]);
});

test("each reader takes its own mail, leaves others', and holds what is for nobody", (t) => {
  const self = { id: uuid("1"), name: "me", project: "/p" };
  const running = [self, { id: uuid("2"), name: "mate", project: "/p" }, { id: uuid("3"), name: "far", project: "/q" }];
  const judge = addressingFor({ ...simulate(t).openHome(), presence: { list: () => running } }, self);
  for (const [headers, kind] of [
    [{}, "deliver"],
    [{ to: "ME" }, "deliver"],
    [{ to: "/p#11111111" }, "deliver"],
    [{ to: "mate" }, "leave"],
    [{ to: "mate", "in-reply-to": "x" }, "leave"],
    [{ to: "far" }, "hold"],
    [{ to: "gone", "in-reply-to": "x" }, "deliver"],
    [{ "reply-to": "/p#11111111" }, "leave"],
    [{ to: scriptName(Date.now() + 60_000), "in-reply-to": "x" }, "leave"],
    [{ to: scriptName(Date.now() - 60_000), "in-reply-to": "x" }, "discard"],
    [{ hops: "20" }, "deliver"],
    [{ hops: "21" }, "hold"],
  ]) {
    assert.equal(judge(parseMessage("a", formatHeaders(headers))).kind, kind, JSON.stringify(headers));
  }
});

test("a dot never leads out of the repository in which it is typed", needs("git"), async (t) => {
  const w = simulate(t);
  const inner = w.newProject("project/inner");
  commitAll(inner.dir);
  w.project.withInbox();
  assert.equal((await w.json(["send", ".", "text"], { cwd: inner.dir })).project, inner.dir);
});
