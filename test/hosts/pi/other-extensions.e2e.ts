import assert from "node:assert/strict";
import { rmSync } from "node:fs";
import { test } from "node:test";
import { callPrompt } from "../../support/model.ts";
import { until } from "../../support/wait.ts";
import { world } from "../../support/world.ts";

const onInput = (handler) => `export default (pi) => { pi.on("input", ${handler}); };`;
const SLOW = onInput("() => new Promise((resolve) => setTimeout(resolve, 2000))");
const claimed = (w) => until(() => w.project.claims().length === 1 && w.project.waiting().length === 0);

// Our folder, pi-inbox-monitor, sorts between these two.
for (const order of ["a-first", "z-last"]) {
  test(`a slow input handler (${order}) doubles nothing, across /reload and /new`, async (t) => {
    const w = await world(t, { settings: { sweepSeconds: 0.1 } });
    w.extension(order, SLOW);
    const pi = await w.pi();
    for (const [name, disrupt] of [
      ["reload.md", () => pi.reload()],
      ["new.md", () => pi.send("new_session")],
    ]) {
      w.project.drop(name);
      await claimed(w);
      await disrupt();
      await until(() => w.project.read().includes(name));
      await pi.idle();
    }
    await w.flush();
    assert.deepEqual([w.timesStored("text of reload.md"), w.timesStored("text of new.md")], [1, 1]);
    assert.deepEqual([w.model.about("text of reload.md").length, w.model.about("text of new.md").length], [1, 1]);
  });

  test(`a prompt given while mail is in a slow handler (${order}) is not rejected`, async (t) => {
    const w = await world(t);
    w.extension(order, SLOW);
    const pi = await w.pi();
    w.project.drop("a.md", "HOLD");
    await claimed(w);
    assert.equal((await pi.prompt("typed words")).success, true);
    await until(() => w.model.held.length === 1);
    w.model.release();
    await w.request("typed words");
    assert.deepEqual([w.timesStored("a.md"), w.timesStored("typed words")], [1, 1]);
  });
}

for (const [what, rewrite] of [
  ["wraps", '"Note: " + text + " (checked)"'],
  ["upper-cases", "text.toUpperCase()"],
  ["cuts the delivery id off", 'text.split("\\n").slice(0, -1).join("\\n")'],
]) {
  test(`a handler that ${what} the prompt doubles and loses nothing`, async (t) => {
    const w = await world(t);
    w.extension("rewrite", onInput(`({ text }) => ({ action: "transform", text: ${rewrite} })`));
    const pi = await w.pi();
    w.project.drop("a.md", "424242-424242");
    await w.flush();
    await pi.send("new_session");
    await w.flush();
    assert.deepEqual([w.timesStored("424242-424242"), w.project.read()], [1, ["a.md"]]);
  });
}

test("a swallowed batch is not sent again, and is back in the inbox when pi has quit", async (t) => {
  const w = await world(t, { settings: { sweepSeconds: 0.1 } });
  const swallow = `(event, ctx) => { ctx.ui.notify("swallowed"); return { action: "handled" }; }`;
  const swallower = w.extension("swallow", onInput(swallow));
  const pi = await w.pi();
  w.project.drop("a.md");
  await pi.notice(/swallowed/);
  await pi.reload();
  w.project.drop("b.md");
  await until(() => pi.footer === "📬 1 waiting");
  await pi.quit();
  assert.deepEqual([pi.notices, w.project.waiting(), w.project.claims()], [["swallowed"], ["a.md", "b.md"], []]);
  rmSync(swallower);
  await w.pi();
  await w.flush();
  assert.deepEqual([w.timesStored("text of a.md"), w.timesStored("text of b.md")], [1, 1]);
});

test("urgent mail whose entry a later extension erases arrives when the run ends", async (t) => {
  const w = await world(t);
  w.extension("z-erase", `export default (pi) => { pi.on("turn_end", () => ({ entries: [] })); };`);
  const pi = await w.pi();
  await pi.prompt(`HOLD\n${callPrompt(["bash", { command: "true" }])}`);
  await until(() => w.model.held.length === 1);
  w.project.drop("a.md", "---\npriority: urgent\n---\nnow");
  await until(() => pi.footer === "📬 1 waiting");
  w.model.release();
  await until(() => w.project.read().length === 1);
  assert.equal(w.timesStored("a.md"), 1);
});

test("mail waits while another extension's dialog is open", async (t) => {
  const w = await world(t);
  w.extension(
    "ask",
    `export default (pi) => pi.registerCommand("ask", { handler: (_, ctx) => ctx.ui.confirm("?", "") });`,
  );
  const pi = await w.pi();
  const closed = pi.prompt("/ask");
  const dialog = await until(() => pi.events.find((event) => event.method === "confirm"));
  w.project.drop("a.md");
  await until(() => pi.footer === "📬 1 waiting");
  assert.match(await pi.command("/inbox status"), /a dialog is open/);
  pi.write({ type: "extension_ui_response", id: dialog.id, confirmed: true });
  await closed;
  await w.request("a.md");
});
