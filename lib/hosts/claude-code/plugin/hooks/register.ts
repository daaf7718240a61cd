// The plugin's mod, which is a script that runs inside Claude Code. A mod has no Node, so the mod passes events to the
// process that holds the session, and carries out that process's commands.
import type { Answer, SessionEvent } from "../../../../session/events.ts";
import type { PluginCommand, Request } from "../../../protocol.ts";
import type { Engine, On } from "./engine.ts";
import { commandsIn, PendingRequests, START_MS, waitAtMost } from "./requests.mjs";

const TOOL = "mcp__pi-inbox__inbox";
const GONE: Answer = { isError: true };
/**
 * How long the mod waits for the answer to an event. After 10 s, Claude Code may go on without a mod's hook, and mail in
 * a later answer would reach nobody.
 */
const EVENT_MS = 8000;

/**
 * How to reach the session's process and the user, while that process runs. Both go through the engine of the hook that
 * started the process, because the engine of a hook that Esc has stopped refuses every call.
 */
let link: { write(request: Request): void; notice(text: string): void } | undefined;
const requests = new PendingRequests();
/** The deliveries in Claude Code's queue, each with the session that claimed it. */
const queued = new Map<string, string>();
let sessionId = "";
let version: string | undefined;
let isInTurn = false;
/** Whether a dialog has been shown in this turn, and the model has not ended the turn since. */
let mayEndAtDialog = false;

function tell(event: SessionEvent): void {
  link?.write({ event });
}

function ask(event: SessionEvent, signal?: AbortSignal): Promise<Answer> {
  return link ? requests.ask(event, { ...link, signal, eventMs: EVENT_MS }) : Promise.resolve(GONE);
}

async function submit($: Engine, delivery: string, text: string): Promise<void> {
  queued.set(delivery, sessionId);
  const { drop } = await $.prompt.submit({ text, asUser: true }).catch((error) => ({ drop: String(error) }));
  queued.delete(delivery);
  tell(drop === undefined ? { type: "entered", text } : { type: "refused", delivery, reason: drop });
}

async function obey($: Engine, command: PluginCommand): Promise<void> {
  if (command.type === "ready") await $.tool.register({ ...command.tool, isDeferred: false });
  if (command.type === "submit") void submit($, command.delivery, command.text);
  if (command.type === "status") $.ui.status(command.text);
  if (command.type === "notice") $.ui.log(command.text);
  if (command.type === "answer") requests.answered(command.id, command.answer);
}

/**
 * Reads and carries out the commands of the session's process, until that process ends. The command hooks then take over.
 */
async function listen($: Engine, child: string, heard: () => void): Promise<void> {
  let start = "";
  let errors = "";
  for (;;) {
    const { stream, text } = await $.process.read({ token: child }).catch(() => ({ stream: "", text: undefined }));
    if (text === undefined) break;
    if (stream === "stderr") errors = (errors + text).slice(-300);
    const lines = (stream === "stderr" ? start : start + text).split("\n");
    start = lines.pop() ?? "";
    for (const command of commandsIn(lines)) await obey($, command);
    if (lines.length > 0) heard();
  }
  link = undefined;
  requests.failAll();
  heard();
  await $.env.set("PI_INBOX_BRIDGED", undefined);
  $.ui.log(`The mailbox has stopped, so until you restart, mail arrives only with your prompts. ${errors}`);
}

/**
 * Tells the session the conversation's current id, project and transcript. We call this often, because `/cd` and a
 * worktree move both the project and the transcript, and no event says so.
 */
async function tellOpened($: Engine, started?: { session_id: string; transcript_path: string }): Promise<void> {
  if (!link) return;
  const id = started?.session_id ?? (await $.session.id());
  const transcript = started?.transcript_path ?? (await $.session.info()).transcriptPath;
  const project = await $.session.root();
  // A session id that was fetched just before `/clear` must not bring the old conversation back.
  if (!started && sessionId && id !== sessionId) return;
  if (id !== sessionId) isInTurn = false;
  sessionId = id;
  tell({ type: "opened", id, project, transcript, version });
}

/**
 * Returns the command line that starts `pi-inbox`. A mod cannot import our platform module, so the mod recognises Windows
 * by how its own path starts.
 */
async function commandOf($: Engine): Promise<string[]> {
  const script = `${$.plugin.root}/../../../cli/bin/pi-inbox`;
  if (script.startsWith("/")) return ["/bin/sh", script];
  // We give the full path, because on Windows a bare `node` or `cmd` could run a file of the project.
  const cmd = `${await $.env.get("SYSTEMROOT")}\\System32\\cmd.exe`;
  return [cmd, "/d", "/c", "call", `${script.replaceAll("/", "\\")}.cmd`];
}

async function startServing($: Engine, isInteractive: boolean): Promise<void> {
  const env = await $.process.hookEnv();
  // An editor or the desktop app runs Claude Code non-interactively although a person is there, so such a session gets
  // mail.
  if (!isInteractive && env.CLAUDE_CODE_SESSION_ATTENDED !== "1") return;
  const command = await commandOf($);
  const { token: child } = await $.process.open({ argv: [...command, "hook", "bridge"], env });
  link = {
    write: (request) => void $.process.send({ token: child, text: `${JSON.stringify(request)}\n` }).catch(() => {}),
    notice: (text) => $.ui.log(text),
  };
  await $.env.set("PI_INBOX_BRIDGED", env.CLAUDE_PID);
  ({ version } = await $.session.version());
  await tellOpened($);
  // We wait until the session's process is ready, because the first request to the model must already have the tool.
  await waitAtMost(START_MS, new Promise<void>((heard) => void listen($, child, heard).catch(() => {})));
}

export function register(on: On): void {
  on("session.start", async ($, e, next) => {
    await startServing($, e.isInteractive);
    return next(e);
  });
  on("classic.SessionStart", async ($, e, next) => {
    await tellOpened($, e);
    return next(e);
  });
  on("classic.UserPromptSubmit", (_, e, next) => {
    // A prompt that was queued before /clear would be stored where its claim does not look for a receipt.
    const isStale = [...queued].some(([id, session]) => session !== sessionId && e.prompt.includes(`[delivery ${id}]`));
    return isStale ? { block: "This mail goes back to the inbox, and comes again." } : next(e);
  });
  on("classic.Stop", (_, e, next) => {
    const tasks = Object.fromEntries((e.background_tasks ?? []).map(({ id, description }) => [id, description]));
    tell({ type: "background", tasks });
    mayEndAtDialog = false;
    return next(e);
  });
  on("session.state", async ($, e, next) => {
    mayEndAtDialog ||= isInTurn && e.status === "waiting";
    tell({ type: "dialog", isOpen: e.status === "waiting" });
    if (e.status === "idle") await tellOpened($);
    return next(e);
  });
  on("session.end", async (_, e, next) => {
    // We have the session read Claude Code's record of the process one last time. Claude Code is about to remove the
    // record, which may have a name that the user gave a moment ago.
    await ask({ type: "changed" });
    return next(e);
  });
  on("session.stop", (_, e, next) => {
    tell({ type: "stopped" });
    return next(e);
  });
  on("turn.start", (_, e, next) => {
    if (e.agentId) return next(e);
    isInTurn = true;
    tell({ type: "run started" });
    return next(e);
  });
  on("turn.complete", (_, e, next) => {
    if (e.agentId) return next(e);
    // If the user ends a turn with Esc at a dialog, Claude Code reports the turn as answered, so we correct that.
    const ending = e.reason === "error" ? "error" : e.reason === "aborted" || mayEndAtDialog ? "aborted" : "completed";
    isInTurn = mayEndAtDialog = false;
    // After Esc, only the next prompt shows whether the mail that went with the stopped prompt stays in the conversation.
    const mayStillStore = ending === "aborted";
    tell({ type: "run ended", ending, lastText: e.answer, cause: e.answer || undefined, mayStillStore });
    return next(e);
  });
  on("prompt.submit", async (_, e, next) => {
    if (!["composer", "sdk", "bridge"].includes(e.origin.kind)) return next(e);
    tell({ type: "typed" });
    if (e.command) return next(e);
    // No mail goes with a prompt that is typed during a turn, since that prompt may wait in Claude Code's queue and be
    // taken back.
    const { text, delivery } = isInTurn ? GONE : await ask({ type: "prompt" });
    const result = await next(text ? { ...e, context: [...(e.context ?? []), text] } : e);
    if (delivery && result.drop !== undefined) tell({ type: "refused", delivery, reason: result.drop });
    return result;
  });
  on("tool.call", async ($, e, next) => {
    tell({ type: "tool started", name: e.tool, input: { command: e.command } });
    const result = await next(e);
    if (e.agentId || next.signal.aborted) return result;
    await tellOpened($);
    const { text } = result.deny !== undefined ? GONE : await ask({ type: "tool ended" }, next.signal);
    return text ? { ...result, context: [...(result.context ?? []), text] } : result;
  });
  on("tool.call", { tool: TOOL }, async (_, e, next) => {
    const { tool: _tool, tool_use_id: _id, agentId, ...input } = e;
    const { text, isError } = await ask({ type: "call", input, isSubagent: !!agentId }, next.signal);
    return isError ? { deny: text ?? "The mailbox has stopped." } : { result: text };
  });
}
