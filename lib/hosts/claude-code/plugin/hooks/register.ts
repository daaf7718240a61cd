// The plugin's mod, which runs inside Claude Code. A mod has no Node, so it only passes events to the bridge process,
// where the mailbox is, and does what the bridge says.
import type { Engine, On } from "./engine.ts";
import type { Request, Result, ToBridge, ToMod } from "./protocol.ts";

const TOOL = "mcp__pi-inbox__inbox";
const GONE: Result = { isError: true };

let token: string | undefined;
let calls = 0;
const awaited = new Map<number, (result: Result) => void>();
/** The deliveries in Claude Code's queue, each with the session that claimed it. */
const queued = new Map<string, string>();
let sessionId = "";

function tell($: Engine, message: ToBridge): void {
  if (token) $.process.send({ token, text: `${JSON.stringify(message)}\n` }).catch(() => {});
}

function request($: Engine, message: Request, signal?: AbortSignal): Promise<Result> {
  if (!token) return Promise.resolve(GONE);
  const call = ++calls;
  tell($, { ...message, call });
  signal?.addEventListener("abort", () => tell($, { type: "cancel", call }));
  return new Promise((resolve) => awaited.set(call, resolve));
}

async function submit($: Engine, delivery: string, text: string): Promise<void> {
  queued.set(delivery, sessionId);
  const { drop } = await $.prompt.submit({ text, asUser: true }).catch((error) => ({ drop: String(error) }));
  queued.delete(delivery);
  if (drop !== undefined) tell($, { type: "dropped", delivery, reason: drop });
}

async function obey($: Engine, message: ToMod): Promise<void> {
  if (message.type === "ready") await $.tool.register({ ...message.tool, isDeferred: false });
  if (message.type === "submit") void submit($, message.delivery, message.text);
  if (message.type === "status") $.ui.status(message.text);
  if (message.type === "notice") $.ui.log(message.text);
  if (message.type !== "result") return;
  awaited.get(message.call)?.(message);
  awaited.delete(message.call);
}

/** Reads until the bridge ends. The command hooks then take over. */
async function listen($: Engine, child: string, heard: () => void): Promise<void> {
  let [start, errors] = ["", ""];
  for (;;) {
    const { stream, text } = await $.process.read({ token: child }).catch(() => ({ stream: "", text: undefined }));
    if (text === undefined) break;
    if (stream === "stderr") errors = (errors + text).slice(-300);
    const lines = (stream === "stderr" ? start : start + text).split("\n");
    start = lines.pop() ?? "";
    for (const line of lines) await obey($, JSON.parse(line));
    if (lines.length > 0) heard();
  }
  token = undefined;
  for (const resolve of awaited.values()) resolve(GONE);
  heard();
  await $.env.set("PI_INBOX_BRIDGED", undefined);
  $.ui.log(`The mailbox has stopped, so until you restart, mail arrives only with your prompts. ${errors}`);
}

async function tellSession($: Engine): Promise<void> {
  sessionId = await $.session.id();
  tell($, { type: "session", id: sessionId, transcript: (await $.session.info()).transcriptPath });
}

async function startBridge($: Engine): Promise<void> {
  const env = await $.process.hookEnv();
  const argv = ["node", `${$.plugin.root}/../../../cli/pi-inbox.mjs`, "hook", "bridge"];
  const { token: child } = await $.process.open({ argv, env });
  token = child;
  await $.env.set("PI_INBOX_BRIDGED", env.CLAUDE_PID);
  await tellSession($);
  // The first request must have the tool.
  await new Promise<void>((heard) => void listen($, child, heard).catch(() => {}));
}

export function register(on: On): void {
  on("session.start", async ($, e, next) => {
    if (e.isInteractive) await startBridge($);
    return next(e);
  });
  on("classic.SessionStart", async ($, e, next) => {
    sessionId = e.session_id;
    tell($, { type: "session", id: sessionId, transcript: e.transcript_path });
    return next(e);
  });
  on("classic.UserPromptSubmit", (_, e, next) => {
    // A prompt that was queued before /clear would be stored where its claim does not look for a receipt.
    const isStale = [...queued].some(([id, session]) => session !== sessionId && e.prompt.includes(`[delivery ${id}]`));
    return isStale ? { block: "This mail goes back to the inbox, and comes again." } : next(e);
  });
  on("session.state", ($, e, next) => {
    tell($, { type: "dialog", isOpen: e.status === "waiting" });
    return next(e);
  });
  on("session.stop", ($, e, next) => {
    tell($, { type: "escape" });
    return next(e);
  });
  on("turn.start", ($, e, next) => {
    if (!e.agentId) tell($, { type: "turn started" });
    return next(e);
  });
  on("turn.complete", ($, e, next) => {
    if (!e.agentId) tell($, { type: "turn ended", reason: e.reason, answer: e.answer });
    return next(e);
  });
  on("prompt.submit", async ($, e, next) => {
    if (e.origin.kind !== "composer" || e.command) return next(e);
    const { text, delivery } = await request($, { type: "typed" });
    const result = await next(text ? { ...e, context: [...(e.context ?? []), text] } : e);
    if (delivery && result.drop !== undefined) tell($, { type: "dropped", delivery, reason: result.drop });
    return result;
  });
  on("tool.call", async ($, e, next) => {
    tell($, { type: "tool started", tool: e.tool, input: { command: e.command } });
    const result = await next(e);
    const { text } = e.agentId || result.deny !== undefined ? GONE : await request($, { type: "tool ended" });
    return text ? { ...result, context: [...(result.context ?? []), text] } : result;
  });
  on("tool.call", { tool: TOOL }, async ($, e, next) => {
    const { text, isError } = await request($, { type: "inbox", input: e, isSubagent: !!e.agentId }, next.signal);
    return isError ? { deny: text ?? "The mailbox has stopped." } : { result: text };
  });
}
