// How a hook or the MCP server reaches the process that holds its session. Hooks run at every prompt and tool call, so this
// is plain JavaScript, and takes Node's modules without `import`, which would load all that those export.
const { join, resolve } = process.getBuiltinModule("node:path");

/** The prompt that starts a run for mail. The mail never rides in it, since an agent's own queue gives no receipt. */
export const WAKE_PROMPT = "Check the mail that has just arrived.";
const NO_MAIL = JSON.stringify({ decision: "block", reason: "Another session took the mail." });

/**
 * @param {"hooks" | "sockets"} kind
 * @param {string} sessionId
 * @returns {string}
 */
export function sessionPath(kind, sessionId) {
  const agentDir = (process.env.PI_CODING_AGENT_DIR || "~/.pi/agent").replace(/^~(?=$|[\\/])/, () =>
    process.getBuiltinModule("node:os").homedir(),
  );
  // A socket's path may have only about 100 bytes, and the end of a UUID is its random part.
  const path = join(resolve(agentDir), "inbox-monitor", kind, sessionId.replace(/\W/g, "").slice(-12) || "none");
  return kind === "sockets" && process.platform === "win32" ? join("\\\\?\\pipe", path) : path;
}

/**
 * Resolves to the session's answer, or to undefined if no process holds it. An answer that is cut short is empty.
 * @param {string} sessionId
 * @param {import("./protocol.ts").Request} request
 * @param {{ patienceMs?: number, signal?: AbortSignal }} options That process may only just be starting.
 * @returns {Promise<string | undefined>}
 */
export async function askSession(sessionId, request, { patienceMs = 0, signal } = {}) {
  const { connect } = process.getBuiltinModule("node:net");
  for (const deadline = Date.now() + patienceMs; ; await new Promise((resolve) => setTimeout(resolve, 50))) {
    const answer = await new Promise((resolve) => {
      /** @type {string | undefined} */
      let text;
      const socket = connect({ path: sessionPath("sockets", sessionId), signal }, () => {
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
 * The whole of a command hook whose session has a process.
 * @param {string} text The hook's standard input.
 * @returns {Promise<string>} Its output.
 */
export async function relay(text) {
  const { tool_response: _, ...input } = JSON.parse(text);
  const isRing = input.prompt === WAKE_PROMPT;
  const output = await askSession(String(input.session_id), input, { patienceMs: isRing ? 10_000 : 0 });
  return output || (isRing ? NO_MAIL : "");
}
