// The process that holds a Codex thread's mailbox. It is an async SessionStart hook, which Codex kills with the thread.
import { once } from "node:events";
import { rmSync, watch } from "node:fs";
import { createServer, type Socket } from "node:net";
import { dirname } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { Mailbox, userOptions } from "../../mailbox/mailbox.ts";
import { errorText, parseObject } from "../../message/text.ts";
import { folderAt, readBytes } from "../../store/files.ts";
import { lifeOf, processOf, thisProcess } from "../../store/owner.ts";
import { makePrivateDir } from "../../store/write.ts";
import { type HookInput, hookOutput } from "../hook-output.ts";
import { lineOf, onLines } from "../lines.ts";
import { isNews } from "../notices.ts";
import { sessionPath } from "../places.mjs";
import { isTalk } from "../talk.ts";
import { callTool } from "../tool-call.ts";
import { askWatcher, WAKE_PROMPT } from "./link.mjs";
import { Thread } from "./thread.ts";

/** A hook's input, or a call of the tool from the MCP server. */
export type WatcherRequest = HookInput & { call?: { input: unknown; isSubagent: boolean; timeoutSeconds: number } };

/** Nothing tells us when Codex's server is killed, or the thread renamed. */
const CHECK_MS = 1000;
/** The rollout's first line names its program within this much. */
const META_BYTES = 4096;

class Watcher {
  readonly mailbox: Mailbox;
  readonly #thread: Thread;
  readonly #told = new Set<string>();
  /** Only a hook can show the user anything, so these wait for the next. */
  readonly #notices: string[] = [];

  constructor(id: string, rollout: string, project: string) {
    const writer = processOf(process.ppid);
    const report = (problem: string): unknown => isNews(this.#told, problem) && this.#notices.push(problem);
    const thread = new Thread(id, rollout, writer, report);
    const identity = { agent: "codex", id, project, owner: thisProcess(), writer };
    this.#thread = thread;
    this.mailbox = new Mailbox(
      { identity: () => ({ ...identity, name: thread.name() }), agent: thread, report },
      userOptions(report),
    );
  }

  catchUp(): void {
    for (const run of this.#thread.catchUp()) void this.mailbox.runEnded(run);
    this.mailbox.announce();
  }

  serve(socket: Socket): void {
    const stopper = new AbortController();
    socket.on("error", () => {}).on("close", () => stopper.abort());
    onLines(socket, async (line) => {
      const answer = await this.#answer(parseObject(line), stopper.signal).catch((error) => {
        this.mailbox.host.report(errorText(error));
      });
      socket.end(answer ? lineOf(answer) : "");
    });
  }

  async #answer(request: WatcherRequest, signal: AbortSignal): Promise<object | undefined> {
    const { mailbox } = this;
    const { call, hook_event_name: event, prompt } = request;
    this.catchUp();
    if (call) {
      const { input, isSubagent: leaveAnswer, timeoutSeconds } = call;
      return callTool(mailbox, input, { signal, leaveAnswer, timeoutSeconds });
    }
    if (event === "PostToolUse") mailbox.toolStarted(isTalk(request.tool_name ?? "", request.tool_input));
    if (!event || request.agent_id) return undefined;
    const wanted = prompt === WAKE_PROMPT ? "all" : event === "PostToolUse" ? "urgent" : "low";
    if (wanted === "low") mailbox.userPrompted();
    if (wanted === "all") this.#thread.ringArrived();
    const delivery = await mailbox.queue.take(wanted, () => !signal.aborted, wanted === "all" ? "prompt" : "entry");
    // With no output, the hook cancels its ring.
    return wanted === "all" && !delivery ? undefined : hookOutput(event, delivery, this.#notices.splice(0));
  }
}

export async function watchThread(text: string): Promise<void> {
  const { session_id: id, transcript_path: rollout, cwd = ".", agent_id: subagent } = parseObject<HookInput>(text);
  const project = folderAt(cwd);
  if (!id || !project) throw new Error("standard input must be Codex's JSON, with session_id and cwd");
  const isHeadless = !rollout || /"source":"exec"|"originator":"codex_exec"/.test(`${readBytes(rollout, META_BYTES)}`);
  // SessionStart can fire again in a thread that has its watcher.
  if (isHeadless || subagent || (await askWatcher(id, {})) !== undefined) return;

  const watcher = new Watcher(id, rollout, project);
  const { mailbox } = watcher;
  const path = sessionPath("sockets", id);
  if (process.platform !== "win32") {
    makePrivateDir(dirname(path));
    rmSync(path, { force: true });
  }
  const server = createServer((socket) => watcher.serve(socket)).listen(path);
  await once(server, "listening");
  watch(rollout, () => watcher.catchUp());
  watcher.catchUp();
  mailbox.start();

  const { owner, writer = owner } = mailbox.host.identity();
  for (let name = mailbox.self().name; lifeOf(writer) === "alive"; await sleep(CHECK_MS)) {
    watcher.catchUp();
    // Held mail may be addressed to the new name.
    if (name !== mailbox.self().name) mailbox.inbox.changed();
    name = mailbox.self().name;
  }
  server.close();
  await mailbox.close();
  mailbox.queue.dropped();
  process.exit();
}
