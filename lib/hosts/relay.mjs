// How a hook or the MCP server reaches the process that holds its session. Hooks run at every prompt and tool call, so this
// file has to load fast. The file is therefore plain JavaScript, and gets Node's modules without `import`, which would load
// everything that those modules export.
import { pipeFor } from "../store/platform/system.mjs";

const { join, resolve } = process.getBuiltinModule("node:path");

/**
 * The prompt that starts a run for mail. The mail itself is never in this prompt, since an agent's own queue gives no
 * receipt.
 */
export const WAKE_PROMPT = "Check the mail that has just arrived.";
/** The longest path that a Unix socket may have. The system silently cuts a longer path short. */
const SOCKET_BYTES = 103;
const NO_MAIL = JSON.stringify({ decision: "block", reason: "Another session took the mail." });

/**
 * @param {string} sessionId
 * @returns {string}
 */
export function socketPath(sessionId) {
  const agentDir = (process.env.PI_CODING_AGENT_DIR || "~/.pi/agent").replace(/^~(?=$|[\\/])/, () =>
    process.getBuiltinModule("node:os").homedir(),
  );
  // We take the end of the id, because the end of a UUID is its random part.
  const name = sessionId.replace(/\W/g, "").slice(-12) || "none";
  const path = join(resolve(agentDir), "inbox-monitor", "sockets", name);
  return pipeFor(path) ?? (Buffer.byteLength(path) > SOCKET_BYTES ? shortPathFor(path) : path);
}

/**
 * Returns a short path for a socket, in a private folder under /tmp. Unlike TMPDIR, /tmp is the same for every process.
 * @param {string} path
 */
function shortPathFor(path) {
  const { lstatSync, mkdirSync } = process.getBuiltinModule("node:fs");
  const dir = `/tmp/pi-inbox-sockets-${process.getuid?.()}`;
  mkdirSync(dir, { recursive: true, mode: 0o700 });
  const { uid, mode } = lstatSync(dir);
  if (uid !== process.getuid?.() || mode & 0o077)
    throw new Error(`${dir} is not a private folder of yours. Remove it.`);
  return join(
    dir,
    process.getBuiltinModule("node:crypto").createHash("sha256").update(path).digest("hex").slice(0, 24),
  );
}

/**
 * Resolves to the session's answer, or to undefined if no process holds the session. An answer that is cut short is
 * empty.
 * @param {string} sessionId
 * @param {import("./protocol.ts").Request} request
 * @param {{ patienceMs?: number, signal?: AbortSignal }} options `patienceMs` is how long to wait for a starting process.
 * @returns {Promise<string | undefined>}
 */
export async function askSession(sessionId, request, { patienceMs = 0, signal } = {}) {
  const { connect } = process.getBuiltinModule("node:net");
  for (const deadline = Date.now() + patienceMs; ; await new Promise((resolve) => setTimeout(resolve, 50))) {
    const answer = await new Promise((resolve) => {
      /** @type {string | undefined} */
      let text;
      const socket = connect({ path: socketPath(sessionId), signal }, () => {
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
 * Does all the work of a command hook whose session already has a process.
 * @param {string} text The hook's standard input.
 * @returns {Promise<string>} The hook's output.
 */
export async function relay(text) {
  const { tool_response: _, ...input } = JSON.parse(text);
  const isRing = input.prompt === WAKE_PROMPT;
  const output = await askSession(String(input.session_id), input, { patienceMs: isRing ? 10_000 : 0 });
  return output || (isRing ? NO_MAIL : "");
}
