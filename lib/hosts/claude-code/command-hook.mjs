// Claude Code's command hook. It passes each event to the process that holds the session, and prints that process's answer.
// The hook runs at every prompt, so it loads nothing else unless that process has to be started.
import { askSession } from "../relay.mjs";

/**
 * @param {string} text The hook's standard input.
 * @param {(key: string) => Promise<boolean>} start Starts the process, and resolves to whether this event needs one.
 */
export async function runHook(text, start) {
  const { env } = process;
  if (env.CLAUDE_CODE_SESSION_ATTENDED === "0" || /^(off|0|false)$/i.test(env.PI_INBOX_HOOK ?? "")) return;
  const input = JSON.parse(text);
  // One conversation can be open in two windows, and each has its own process.
  const id = `${input.session_id}${env.CLAUDE_PID || process.ppid}`;
  // The plugin's mod serves this session. A hook that ran before the mod was up may have started a second process for the
  // session, so we tell that process to close.
  if (env.PI_INBOX_BRIDGED && env.PI_INBOX_BRIDGED === env.CLAUDE_PID)
    return void (await askSession(id, { event: { type: "closed", isReload: true } }));
  const output = (await askSession(id, input)) ?? ((await start(id)) && (await askSession(id, input)));
  if (!output) return;
  process.stdout.on("error", () => {});
  const error = await new Promise((resolve) => process.stdout.write(output, resolve));
  if (!error) return;
  await askSession(id, { event: { type: "refused" } });
  throw error;
}
