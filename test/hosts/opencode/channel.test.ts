import assert from "node:assert/strict";
import { once } from "node:events";
import { test } from "node:test";
import { connectToTerminals, Listener, OFF_SCREEN } from "../../../lib/hosts/opencode/channel.ts";
import { socketPath } from "../../../lib/hosts/relay.mjs";
import { digest } from "../../../lib/store/files.ts";
import { needs } from "../../support/platform.ts";
import { scratch, write } from "../../support/scratch.ts";
import { until } from "../../support/wait.ts";

const CHANGED = { type: "changed" };

function setUp(t) {
  process.env.PI_CODING_AGENT_DIR = scratch(t);
  const terminal = (answer) => {
    const listener = new Listener(answer, t.assert.fail);
    t.after(() => listener.moveTo(undefined));
    return listener;
  };
  return { terminal, ask: connectToTerminals(async (session) => ({ child: "ses_1" })[session]) };
}

/** A terminal tries again at each look. */
const listen = (listener, address) =>
  until(() => {
    listener.moveTo(address);
    return listener.isListening;
  });

test("a server reaches the terminal that shows a conversation or its parent, and no other", async (t) => {
  const { terminal, ask } = setUp(t);
  await listen(
    terminal(async ({ root, isSubagent }) => ({ text: `${root} ${isSubagent}` })),
    "ses_1",
  );
  assert.deepEqual(await Promise.all(["ses_1", "child", "ses_2"].map((session) => ask(session, CHANGED))), [
    { text: "ses_1 false" },
    { text: "ses_1 true" },
    OFF_SCREEN,
  ]);
});

test(
  "the first terminal replaces a dead one's socket, and a second takes over only once the first has left",
  needs("sockets"),
  async (t) => {
    const { terminal, ask } = setUp(t);
    write(socketPath(digest("ses_1")), "");
    const [first, second] = ["first", "second"].map((text) => terminal(async () => ({ text })));
    await listen(first, "ses_1");
    const takenOver = listen(second, "ses_1");
    for (let round = 0; round < 3; round++) assert.equal((await ask("ses_1", CHANGED)).text, "first");
    first.moveTo(undefined);
    await takenOver;
    assert.equal((await ask("ses_1", CHANGED)).text, "second");
  },
);

test("a call that is cancelled still gets the terminal's answer", async (t) => {
  const { terminal, ask } = setUp(t);
  const stopper = new AbortController();
  const answer = async (_, signal) => {
    stopper.abort();
    await once(signal, "abort");
    return { text: "stopped waiting" };
  };
  await listen(terminal(answer), "ses_1");
  const call = { type: "call", input: { action: "ask" } };
  assert.deepEqual(await ask("ses_1", call, stopper.signal), { text: "stopped waiting" });
});
