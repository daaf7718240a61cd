// A Node program that receives mail through the API.

import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { write } from "../support/scratch.ts";
import { until } from "../support/wait.ts";
import { ROOT, world } from "../support/world.ts";

function run(w, code, project = w.project) {
  const head = `import { openMailbox } from "${pathToFileURL(join(ROOT, "lib", "index.mjs"))}";`;
  const path = write(join(w.home, `program-${performance.now()}.mjs`), `${head}\n${code}`);
  return w.run([process.execPath, path], { cwd: project.dir });
}

test("a program is listed under its name, answers a script and an agent, and ends when it closes its mailbox", async (t) => {
  const w = await world(t);
  const running = run(
    w,
    `const mailbox = openMailbox({ name: "shouter" });
    for await (const message of mailbox.receive()) {
      const { text, from, subject, id, isQuestion } = message;
      console.log(JSON.stringify([text, from, subject, typeof id, isQuestion]));
      if (isQuestion) await message.reply(text.toUpperCase());
      else mailbox.close();
    }`,
    w.newProject("bot"),
  );
  const pi = await w.pi({ args: ["--name", "lead"] });
  await until(async () => /^shouter \(id \w+, idle\)/m.test((await pi.call("inbox", { action: "list" })).text));
  assert.match(
    (await pi.call("inbox", { action: "ask", to: "shouter", message: "one" })).text,
    /script shouter answers.*\nONE/,
  );
  const asked = await run(
    w,
    `const { id } = await openMailbox({ name: "ci" }).askNoWait("shouter", "two", { subject: "Second" });
    console.log((await openMailbox().wait(id)).text);`,
  );
  assert.equal(asked.stdout, "TWO\n");
  await pi.call("inbox", { action: "send", to: "shouter", message: "stop" });
  const { status, stdout } = await running;
  assert.equal(status, 0);
  assert.deepEqual(stdout.trim().split("\n").map(JSON.parse), [
    ["one", "lead", null, "string", true],
    ["two", "ci", "Second", "string", true],
    ["stop", "lead", null, "string", false],
  ]);
  assert.deepEqual([w.newProject("bot").read().length, w.newProject("bot").claims()], [3, []]);
});

test("a program that crashes on a message gets it three times, and then the message is held", async (t) => {
  const w = await world(t);
  for (const name of ["1-good.md", "2-poison.md", "3-good.md"]) w.project.drop(name, name);
  const loop = (crash) =>
    `const mailbox = openMailbox({ name: "bot" });
    for await (const { text } of mailbox.receive()) {
      process.stdout.write(text + " ");
      if (text.includes("poison")) ${crash};
      if (text.startsWith("3")) mailbox.close();
    }`;
  const outputs = [];
  for (const crash of ["throw new Error()", 'process.kill(process.pid, "SIGKILL")', "throw new Error()", ""])
    outputs.push((await run(w, loop(crash))).stdout);
  assert.deepEqual(outputs, ["1-good.md 2-poison.md ", "2-poison.md ", "2-poison.md ", "3-good.md "]);
  assert.match((await w.cli(["list"])).stdout, /held .*2-poison\.md.*started 3 runs/);
});

test("a program can reply to a message although git has deleted the inbox while the program worked on it", async (t) => {
  const w = await world(t);
  const bot = w.newProject("bot");
  const asked = await w.cli(["ask", bot.dir, "Ready?", "--no-wait"]);
  const { status, stderr } = await run(
    w,
    `import { rmSync } from "node:fs";
    const mailbox = openMailbox({ name: "bot" });
    for await (const { reply } of mailbox.receive()) {
      rmSync(".claude-inbox", { recursive: true });
      await reply("yes");
      await reply("really");
      mailbox.close();
    }`,
    bot,
  );
  assert.deepEqual([status, stderr], [0, ""]);
  assert.equal((await w.cli(["wait", asked.stdout.trim()])).stdout, "yes\n");
});
