// A program that embeds pi through its SDK, with a session for each folder given. Each line of input is an expression
// over `sessions`, and its value is printed.
import { appendFileSync } from "node:fs";
import { createInterface } from "node:readline";

const [sdk, log, ...folders] = process.argv.slice(2);
appendFileSync(log, "started\n");
const { createAgentSession } = await import(sdk);
const sessions = [];
for (const cwd of folders) {
  const { session } = await createAgentSession({ cwd });
  const uiContext = { notify() {}, setStatus() {}, onTerminalInput: () => () => {} };
  await session.bindExtensions({ uiContext, mode: "rpc" });
  sessions.push(session);
}
for await (const line of createInterface(process.stdin)) {
  console.log(JSON.stringify((await new Function("sessions", `return ${line}`)(sessions)) ?? null));
}
