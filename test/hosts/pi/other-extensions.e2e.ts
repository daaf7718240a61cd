import assert from "node:assert/strict";
import { readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { callPrompt } from "../../support/model.ts";
import { write } from "../../support/scratch.ts";
import { until } from "../../support/wait.ts";
import { world } from "../../support/world.ts";

const onInput = (handler) => `export default (pi) => { pi.on("input", ${handler}); };`;

/**
 * Adds an `input` handler that keeps each prompt, in order, from `close` until `open`. It notes each prompt's arrival in a
 * file, which `hasSeen` reads.
 */
function addSlowHandler(w, name) {
  const [gate, seen] = [join(w.home, "closed"), write(join(w.home, "seen"), "")];
  w.extension(
    name,
    `import { appendFileSync, existsSync } from "node:fs";
    let last = Promise.resolve();
    export default (pi) => pi.on("input", ({ text }) => {
      appendFileSync(${JSON.stringify(seen)}, text);
      return (last = last.then(async () => {
        do await new Promise((resolve) => setTimeout(resolve, 10)); while (existsSync(${JSON.stringify(gate)}));
      }));
    });`,
  );
  return {
    close: () => write(gate, ""),
    open: () => rmSync(gate),
    hasSeen: (text) => until(() => readFileSync(seen, "utf8").includes(text)),
  };
}

// Our folder, pi-inbox-monitor, sorts between these two.
for (const order of ["a-first", "z-last"]) {
  test(`a slow input handler (${order}) doubles nothing across /reload and /new, and has no prompt rejected`, async (t) => {
    const w = await world(t, { settings: { sweepSeconds: 0.1 } });
    const handler = addSlowHandler(w, order);
    const pi = await w.pi();
    for (const [name, disrupt] of [
      ["reload.md", () => pi.reload()],
      ["new.md", () => pi.send("new_session")],
    ]) {
      handler.close();
      w.project.drop(name);
      await handler.hasSeen(name);
      await disrupt();
      // The notice of a held file shows that the session has looked at its inbox since.
      w.project.drop(`behind-${name}`, "---\nhops: 99\n---\nx");
      await pi.notice(new RegExp(`behind-${name}`));
      handler.open();
      await until(() => w.project.read().includes(name));
      await pi.idle();
    }

    handler.close();
    w.project.drop("a.md", "HOLD");
    await handler.hasSeen("a.md");
    const prompted = pi.prompt("typed words");
    // pi reads its commands in order, so it has the prompt by the time that it answers this.
    await pi.state();
    handler.open();
    assert.equal((await prompted).success, true);
    await until(() => w.model.held.length === 1);
    w.model.release();
    await w.request("typed words");
    await w.flush();
    for (const text of ["text of reload.md", "text of new.md", "a.md", "typed words"])
      assert.deepEqual([text, w.timesStored(text), w.model.about(text).length], [text, 1, 1]);
  });
}

test("a handler that wraps the prompt, upper-cases it or cuts its delivery id off doubles and loses nothing", async (t) => {
  const w = await world(t);
  const mode = join(w.home, "mode");
  w.extension(
    "rewrite",
    `import { readFileSync } from "node:fs";
    const rewrites = [
      (text) => "Note: " + text + " (checked)",
      (text) => text.toUpperCase(),
      (text) => text.split("\\n").slice(0, -1).join("\\n"),
    ];
    ${onInput(`({ text }) => ({ action: "transform", text: rewrites[readFileSync(${JSON.stringify(mode)}, "utf8")](text) })`)}`,
  );
  const pi = await w.pi();
  const rounds = ["0", "1", "2"];
  for (const round of rounds) {
    write(mode, round);
    w.project.drop(`${round}.md`, `424242-${round}`);
    await w.flush();
    await pi.send("new_session");
    await w.flush();
  }
  assert.deepEqual(
    rounds.map((round) => w.timesStored(`424242-${round}`)),
    [1, 1, 1],
  );
  assert.deepEqual(w.project.read(), ["0.md", "1.md", "2.md"]);
});

test("a swallowed batch has a claim in format 2, is not sent again, and is back in the inbox when pi has quit", async (t) => {
  const w = await world(t, { settings: { sweepSeconds: 0.1 } });
  const swallow = `(event, ctx) => { ctx.ui.notify("swallowed"); return { action: "handled" }; }`;
  const swallower = w.extension("swallow", onInput(swallow));
  const pi = await w.pi();
  w.project.drop("a.md");
  await pi.notice(/swallowed/);
  const record = JSON.parse(
    readFileSync(join(w.project.archive, ".claims", w.project.claims()[0], ".owner.json"), "utf8"),
  );
  const transcript = { format: "pi", path: (await pi.state()).sessionFile, offset: 0 };
  assert.deepEqual([record.version, record.owner.pid, record.transcript], [2, pi.process.pid, transcript]);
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
