// Whether Claude Code's command hook has anything to do. Most often it has not, and then nothing else is loaded.
import { sessionPath } from "../relay.mjs";

const { lstatSync, readdirSync, readFileSync, statSync } = process.getBuiltinModule("node:fs");

/**
 * @template Result
 * @param {() => Result} read
 * @returns {Result | undefined}
 */
function ifThere(read) {
  try {
    return read();
  } catch {
    return undefined;
  }
}

/**
 * This runs before the door can be loaded, so it only finds out whether two folders are empty. A link in the place of
 * a folder is not followed. It counts as work, so that the full hook tells the user of it.
 * @param {string} inbox
 */
function mayHaveMail(inbox) {
  for (const dir of [inbox, `${inbox}/.read`, `${inbox}/.read/.claims`]) {
    const stats = ifThere(() => lstatSync(dir));
    if (!stats?.isDirectory()) return stats !== undefined;
    if (!dir.endsWith(".read") && ifThere(() => readdirSync(dir))?.some((name) => !name.startsWith("."))) return true;
  }
  return false;
}

/**
 * @param {string} input The hook's standard input. If it is not what Claude Code sends, the full hook says so.
 * @returns {boolean}
 */
export function hasWork(input) {
  const { env } = process;
  const isBridged = env.PI_INBOX_BRIDGED && env.PI_INBOX_BRIDGED === env.CLAUDE_PID;
  if (isBridged || env.CLAUDE_CODE_SESSION_ATTENDED === "0" || /^(off|0|false)$/i.test(env.PI_INBOX_HOOK ?? ""))
    return false;
  const { hook_event_name: event, session_id: id = "", cwd } = ifThere(() => JSON.parse(input)) ?? {};
  const project = env.CLAUDE_PROJECT_DIR || cwd || ".";
  if (!event || !ifThere(() => statSync(project))) return true;
  const config = env.CLAUDE_CONFIG_DIR || `${process.getBuiltinModule("node:os").homedir()}/.claude`;
  const moved = ifThere(() => JSON.parse(readFileSync(`${config}/sessions/${env.CLAUDE_PID}.json`, "utf8")).cwd);
  /** @type {import("../hook.ts").HookMemory} */
  const {
    isOpen = false,
    followed = {},
    folders = [],
  } = ifThere(() => JSON.parse(readFileSync(sessionPath("hooks", String(id)), "utf8"))) ?? {};
  const inboxes = [...new Set([project, moved ?? project, ...folders])].map((folder) => `${folder}/.claude-inbox`);
  if (inboxes.some(mayHaveMail)) return true;
  return isOpen || Object.entries(followed).some(([path, size]) => ifThere(() => lstatSync(path).size) !== size);
}
