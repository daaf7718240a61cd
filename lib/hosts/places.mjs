// Where a hook finds what belongs to its session. Hooks run at every prompt, so their first steps are plain JavaScript,
// and take Node's modules without `import`, which would load all that those export.
const { join, resolve } = process.getBuiltinModule("node:path");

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
