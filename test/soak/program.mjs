// `program.mjs <package>`: a program that takes mail through the API. Its conversation is the file `received` in its home.
import { appendFileSync, existsSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

const { openMailbox } = await import(join(process.argv[2], "lib", "index.mjs"));
const mailbox = openMailbox({ name: "program" });
process.on("SIGTERM", () => mailbox.close());

for await (const { id, text, isQuestion, reply } of mailbox.receive()) {
  // The pause leaves most of the mail to the agents.
  await sleep(150);
  if (existsSync(join(homedir(), "program-must-die"))) process.kill(process.pid, "SIGKILL");
  const title = isQuestion ? `[inbox] script sender asks #${id}\n` : "";
  appendFileSync(join(homedir(), "received"), `${title}${text}\n`);
  if (isQuestion) await reply("yes");
}
