// Our extension for Copilot. Copilot runs the extension once for each conversation, on Copilot's own copy of Node.
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { openBridge, START_MS, waitAtMost } from "../bridge.mjs";

/** @import { Answer, RunEnd, SessionEvent } from "../../session/events.ts" */
/** @import { Bridge } from "../bridge.mjs" */
/** @import { PluginCommand } from "../protocol.ts" */
/** @import { CopilotEvent, CopilotSession, JoinSession } from "./api.d.ts" */

/** How often we poll, since no event says that another conversation is on the screen, or that a permission is asked for. */
const LOOK_MS = 500;
const STEER_MS = 100;
/** Copilot writes its transcript a moment late. */
const LAG_MS = 500;
const OFF_SCREEN = "This conversation is not on the screen, so it has no mailbox.";
const DIALOG = /^(user_input|elicitation|exit_plan_mode)\.(requested|completed)$/;

/** @param {(command: PluginCommand) => void} obey */
const start = (obey) => openBridge("copilot", { PI_INBOX_AGENT_PID: String(process.ppid) }, obey);

class Extension {
  #session;
  /** @type {Bridge | undefined} The bridge is open only while the conversation is on the screen. */
  #bridge;
  /** @type {Set<string>} The prompts that we have sent, and that Copilot has yet to store. */
  #sent = new Set();
  /** @type {Set<string | undefined>} */
  #tools = new Set();
  /** @type {RunEnd | undefined} How the current run would end if it ended now. Undefined between runs. */
  #run;
  /** @type {{ id: string, deliveries: string }[]} The prompts and tool results so far, with the delivery ids that each has. */
  #history = [];
  #isAsking = false;
  #told = "";

  /**
   * @param {CopilotSession} session
   * @param {Bridge} bridge
   */
  constructor(session, bridge) {
    this.#session = session;
    this.#bridge = bridge;
    session.on((event) => this.#saw(event));
  }

  /** @param {PluginCommand} command */
  async obey(command) {
    if (command.type === "notice") await this.#session.log(`inbox: ${command.text}`, { level: "warning" });
    if (command.type !== "submit") return;
    const bridge = this.#bridge;
    if ((await this.#isOnScreen()) && !this.#run) await this.#send(command);
    else bridge?.tell({ type: "refused", delivery: command.delivery });
  }

  /**
   * @param {SessionEvent} event
   * @param {AbortSignal} [signal]
   * @returns {Promise<Answer>}
   */
  async ask(event, signal) {
    return (await this.#bridge?.ask(event, signal)) ?? { isError: true, text: OFF_SCREEN };
  }

  /**
   * Polls Copilot, and tells the session what has changed. `/new` leaves the old conversation running off the screen
   * without any event, so this is also where we notice that and close the bridge.
   */
  async look() {
    const { sessionId: id, workspacePath, rpc } = this.#session;
    if (!(await this.#isOnScreen())) return this.close();
    const { workingDirectory: project, workspace } = await rpc.metadata.snapshot();
    const isOpen = !!this.#run && (this.#isAsking || (await rpc.permissions.pendingRequests()).items.length > 0);
    const transcript = workspacePath && join(workspacePath, "events.jsonl");
    /** @type {SessionEvent[]} */
    const facts = [
      { type: "opened", id, project, transcript, version: process.env.COPILOT_CLI_BINARY_VERSION },
      // A name that the user did not give is the text of the first prompt, which may be mail.
      { type: "renamed", name: workspace?.user_named ? workspace.name : undefined },
      { type: "dialog", isOpen },
      this.#run ? { type: "run started" } : { type: "changed" },
    ];
    this.#bridge ??= start((command) => void this.obey(command));
    if (this.#told !== JSON.stringify(facts)) for (const fact of facts) this.#bridge.tell(fact);
    this.#told = JSON.stringify(facts);
  }

  /** Closes the bridge. `isOver` says that the conversation can store nothing more. */
  async close(isOver = false) {
    const bridge = this.#bridge;
    const wasOpened = this.#told !== "";
    this.#bridge = undefined;
    this.#told = "";
    if (wasOpened && isOver) {
      await bridge?.ask({ type: "closed" });
      await sleep(this.#sent.size > 0 ? LAG_MS : 0);
      if (this.#sent.size > 0) bridge?.tell({ type: "disposed" });
    }
    await bridge?.close();
  }

  async #isOnScreen() {
    const { connection, sessionId } = this.#session;
    return (await connection.sendRequest("session.getForeground", {})).sessionId === sessionId;
  }

  /** @param {SessionEvent} event */
  #tell(event) {
    if (this.#told) this.#bridge?.tell(event);
  }

  /**
   * @param {Answer} mail
   * @param {"immediate"} [mode]
   */
  async #send({ text: prompt, delivery }, mode) {
    if (!prompt || !delivery) return;
    this.#sent.add(prompt);
    await this.#session.send({ prompt, mode }).catch((error) => {
      this.#sent.delete(prompt);
      this.#tell({ type: "refused", delivery, reason: String(error) });
    });
  }

  /** Sends urgent mail while tools are running. Mail that is sent after the tools have ended would miss the next request. */
  async #steer() {
    for (; this.#tools.size > 0; await sleep(STEER_MS))
      if (this.#told) await this.#send(await this.ask({ type: "tool running" }), "immediate");
  }

  /** @param {CopilotEvent} event */
  #saw({ id, type, agentId, data }) {
    const { content = "", toolCallId } = data;
    if (DIALOG.test(type)) this.#isAsking = type.endsWith("requested");
    if (type === "tool.execution_start")
      this.#tell({ type: "tool started", name: data.toolName ?? "", input: { command: data.arguments?.command } });
    if (agentId) return;
    const deliveries = `${content} ${data.result?.content}`.match(/\[delivery \d+\]/g)?.join() ?? "";
    if (type === "user.message" || (type === "tool.execution_complete" && deliveries))
      this.#history.push({ id, deliveries });
    if (type === "session.snapshot_rewind") {
      // If we have not seen the first removed prompt, it is older than this process, so our whole history has been removed.
      const removed = this.#history.splice(
        Math.max(
          0,
          this.#history.findIndex((each) => each.id === data.upToEventId),
        ),
      );
      this.#tell({ type: "rewound", text: removed.map((each) => each.deliveries).join() });
    }
    if (type === "user.message") {
      const isOurs = this.#sent.delete(content);
      if (!isOurs && !data.isAutopilotContinuation && (data.source ?? "user") === "user") this.#tell({ type: "typed" });
      if (isOurs) this.#tell({ type: "entered", text: content });
    }
    if (type === "user.message" || type === "assistant.turn_start") {
      if (!this.#run) this.#tell({ type: "run started" });
      this.#run ??= { ending: "completed" };
    }
    if (type === "tool.execution_start" && this.#tools.add(toolCallId).size === 1) void this.#steer();
    if (type === "tool.execution_complete") this.#tools.delete(toolCallId);
    if (type === "assistant.message") this.#run = { ending: "completed", lastText: content };
    if (type === "session.error" && this.#run) this.#run = { ending: "error", cause: data.message };
    if (type === "abort") this.#tell({ type: "stopped" });
    if (type !== "session.idle" || !this.#run) return;
    this.#tell({ type: "run ended", ...this.#run, ...(data.aborted && { ending: "aborted" }) });
    this.#run = undefined;
    this.#isAsking = false;
    this.#tools.clear();
  }
}

/** @param {JoinSession} joinSession */
export async function serve(joinSession) {
  /** @type {Extension | undefined} */
  let extension;
  const { promise: heard, resolve: hear } = Promise.withResolvers();
  /** @type {PluginCommand[]} */
  const early = [];
  const bridge = start((command) => (extension ? void extension.obey(command) : hear(early.push(command))));
  // We wait for the session's process to describe the tool, because tools can only be declared when we join the session.
  await waitAtMost(START_MS, heard);
  const tools = early.flatMap((command) => (command.type === "ready" ? command.tool : []));
  const session = await joinSession({
    tools: tools.map(({ inputSchema: parameters, ...tool }) => ({
      ...tool,
      parameters,
      async handler(input, { agentId, signal }) {
        const { text, isError } = (await extension?.ask({ type: "call", input, isSubagent: !!agentId }, signal)) ?? {};
        return {
          textResultForLlm: text ?? "The mailbox is not running.",
          resultType: text && !isError ? "success" : "failure",
        };
      },
    })),
  });
  // Only Copilot's terminal has canvases, so this tells us that the run is headless. A headless run takes no mail.
  if (!session.capabilities.ui?.canvases) return void bridge.close();
  const joined = new Extension(session, bridge);
  extension = joined;
  for (const command of early) void joined.obey(command);
  let isOn = true;
  process.on("SIGTERM", () => {
    isOn = false;
    void joined.close(true).then(() => process.exit());
  });
  try {
    for (; isOn; await sleep(LOOK_MS)) await joined.look();
  } catch (error) {
    if (!isOn) return;
    await joined.close();
    const version = process.env.COPILOT_CLI_BINARY_VERSION;
    const text = `Mail waits, since Copilot ${version} does not answer as expected (${error}). Update pi-inbox-monitor.`;
    await joined.obey({ type: "notice", text }).catch(() => {});
  }
}
