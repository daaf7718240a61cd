// Stands in for a child's pi, and writes its transcript into the folder that it is given. It repeats each prompt, with three
// exceptions: it asks its parent after `ASK` and repeats the answer, after `HOLD` it works until it gets SIGUSR2, and it
// never runs a prompt that starts with `QUEUE`.
import { appendFileSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";

const [dir, toParent] = [process.argv[2], JSON.parse(process.argv[3])];
const print = (record) => process.stdout.write(`${JSON.stringify(record)}\n`);
const store = (message) =>
  appendFileSync(join(dir, "child.jsonl"), `${JSON.stringify({ type: "message", message })}\n`);

function finish(text) {
  store({ role: "assistant", stopReason: "stop", content: `said ${text}` });
  print({ type: "agent_settled" });
}

function run(prompt) {
  store({ role: "user", content: prompt });
  if (prompt === "HOLD") print({ type: "tool_execution_start", toolCallId: "1", toolName: "hold" });
  else if (prompt !== "ASK") finish(prompt);
  else {
    const placeholder = JSON.stringify({ action: "ask", to: "parent", message: "Which one?" });
    print({ type: "extension_ui_request", id: "question", method: "input", title: toParent, placeholder });
  }
}

mkdirSync(dir, { recursive: true });
process.on("SIGUSR2", () => finish("HOLD"));
createInterface(process.stdin).on("line", (line) => {
  const { type, id, message, value } = JSON.parse(line);
  if (type === "extension_ui_response") return finish(value);
  print({ type: "response", id, success: true, data: { disposition: "started" } });
  if (type === "prompt" && !message.startsWith("QUEUE")) run(message);
});
