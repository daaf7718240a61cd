// However a real child's run ends, its result says so truly, and once.
import assert from "node:assert/strict";
import { test } from "node:test";
import { startParent } from "../support/parent.ts";
import { world } from "../support/world.ts";

const isChild = ({ tools }) => !tools.includes("tool_search");
const WAIT = ["bash", { command: "until [ -e go ]; do sleep 0.05; done" }];

/** The child's model gives these replies in turn. */
async function resultOf(t, replies, { extension, piSettings } = {}) {
  const w = await world(t, { piSettings });
  const { create, status } = await startParent(w);
  if (extension) w.extension("meddles", extension);
  w.model.script = (request) => isChild(request) && request.tools.length > 0 && replies.shift();
  const sessionId = await create({ label: "w", prompt: "work" });
  const { last } = await w.request("[session]");
  assert.deepEqual([await status(sessionId), w.timesStored("[session]")], ["idle", 1]);
  return /\) (.*)\n\(\d+ s · .* tokens · \$0\.00\)/s.exec(last)[1];
}

test("a run that the token limit ends was cut off", async (t) => {
  assert.match(
    await resultOf(t, [
      { text: "half", finish: "length" },
      { text: "half", finish: "length" },
    ]),
    /^was cut off\nhalf\n\n.*token limit/,
  );
});

test("a verdict beside the last tool call stands when the final message is empty", async (t) => {
  const calls = [["bash", { command: "true" }]];
  assert.equal(
    await resultOf(t, [{ text: "looking", calls }, { text: "LGTM", calls }, { text: "" }]),
    "finished\nLGTM",
  );
});

test("a failure that pi retries is no failure", async (t) => {
  const piSettings = { retry: { enabled: true, baseDelayMs: 10 } };
  assert.equal(await resultOf(t, [{ status: 503 }, { text: "done" }], { piSettings }), "finished\ndone");
});

test("a child that an extension stops, compacts and prompts on has finished, once", async (t) => {
  const extension = `export default (pi) => { let isDone = false; pi.on("turn_end", (_, ctx) => {
    const goOn = () => pi.sendUserMessage("go on");
    if (!isDone) ctx.compact({ onComplete: goOn, onError: goOn });
    isDone = true;
  }); };`;
  const replies = [{ calls: [["bash", { command: "true" }]] }, { text: "done" }, { text: "done" }];
  assert.equal(await resultOf(t, replies, { extension }), "finished\ndone");
});

test("a child that an extension stops for good was stopped", async (t) => {
  const extension = `export default (pi) => { pi.on("tool_execution_start", (_, ctx) => ctx.abort()); };`;
  assert.equal(await resultOf(t, [{ text: "starting", calls: [WAIT] }], { extension }), "was stopped\nstarting");
});
