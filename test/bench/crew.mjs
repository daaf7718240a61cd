// Runs this many sessions in one process, each in a folder of its own. Each of them answers whatever it is asked.
import { mkdirSync } from "node:fs";
import { openMailbox } from "../../lib/index.mjs";

async function serve(name) {
  mkdirSync(`${name}/.claude-inbox`, { recursive: true });
  for await (const message of openMailbox({ cwd: name, name }).receive()) {
    await new Promise((resolve) => setTimeout(resolve, 300));
    if (message.isQuestion) await message.reply("Done.");
  }
}

const sender = openMailbox({ name: "lead" });
const count = Number(process.argv[2]);
for (let index = 0; index < count; index++) void serve(`worker-${index}`);

// Each line on standard input has one of the sessions given a task.
let tasks = 0;
process.stdin.on("data", () => sender.askNoWait(`worker-${tasks % count}`, `Task ${tasks++}.`));
