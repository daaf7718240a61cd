// How Codex's hooks and MCP server reach the watcher that holds a thread's mailbox: one request to a connection.
import { sessionPath } from "../places.mjs";

/** The prompt that starts a turn for mail. The mail never rides in it, since Codex's queue gives no receipt. */
export const WAKE_PROMPT = "Check the mail that has just arrived.";
const NO_MAIL = JSON.stringify({ decision: "block", reason: "Another session took the mail." });

/**
 * Resolves to the watcher's answer, or to undefined if there is no watcher. An answer that is cut short is empty.
 * @param {string} threadId
 * @param {object} request
 * @param {{ patienceMs?: number, signal?: AbortSignal }} options A watcher starts with its thread's first turn.
 * @returns {Promise<string | undefined>}
 */
export async function askWatcher(threadId, request, { patienceMs = 0, signal } = {}) {
  const { connect } = process.getBuiltinModule("node:net");
  for (const deadline = Date.now() + patienceMs; ; await new Promise((resolve) => setTimeout(resolve, 50))) {
    const answer = await new Promise((resolve) => {
      /** @type {string | undefined} */
      let text;
      const socket = connect({ path: sessionPath("sockets", threadId), signal }, () => {
        text = "";
        socket.write(`${JSON.stringify(request)}\n`);
      });
      socket.setEncoding("utf8").on("data", (chunk) => {
        text = `${text}${chunk}`;
      });
      socket.on("error", () => {}).on("close", () => resolve(text && (text.endsWith("\n") ? text.trim() : "")));
    });
    if (answer !== undefined || signal?.aborted || Date.now() >= deadline) return answer;
  }
}

/**
 * The whole of the UserPromptSubmit and PostToolUse hooks.
 * @param {string} text The hook's standard input.
 * @returns {Promise<string>} Its output.
 */
export async function relay(text) {
  const { tool_response: _, ...input } = JSON.parse(text);
  const isRing = input.prompt === WAKE_PROMPT;
  const output = await askWatcher(String(input.session_id), input, { patienceMs: isRing ? 10_000 : 0 });
  return output || (isRing ? NO_MAIL : "");
}
