// The process that holds a Claude Code session's mailbox. The plugin's mod starts it, and it ends with its input.
import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { bytesInContext } from "../../delivery/budget.ts";
import type { PauseState, RunEnding } from "../../delivery/pause.ts";
import type { Agent } from "../../mailbox/host.ts";
import { Mailbox, userOptions } from "../../mailbox/mailbox.ts";
import { statusLine } from "../../mailbox/reports/overview.ts";
import { TOOL } from "../../mailbox/talking/tool-schema.ts";
import { clip, errorText, oneLine } from "../../message/text.ts";
import { folderAt } from "../../store/files.ts";
import { lineOf, onLines } from "../lines.ts";
import { forShell, isNews } from "../notices.ts";
import { isTalk } from "../talk.ts";
import { callTool } from "../tool-call.ts";
import { AGENT, awaitReceipts, claudeProcess, LAG_MS, sessionName, transcriptAt } from "./conversation.ts";
import type { Request, Result, ToBridge, ToMod } from "./plugin/hooks/protocol.ts";

/** Claude Code keeps a tool's result or context whole up to 50,000 characters or more. */
const BATCH_BYTES = bytesInContext(64_000);
const ENDINGS: Record<string, RunEnding> = { aborted: "aborted", error: "error" };

function send(message: ToMod): void {
  process.stdout.write(lineOf(message));
}

class Bridge {
  readonly #owner = claudeProcess();
  readonly #project = folderAt(process.env.CLAUDE_PROJECT_DIR ?? ".") ?? process.cwd();
  readonly #startedAt = Date.now();
  readonly #pause: PauseState = {};
  readonly #told = new Set<string>();
  readonly #calls = new Map<number, AbortController>();
  #mailbox?: Mailbox;
  #isBusy = false;
  #isDialogOpen = false;
  #status?: string;
  /** Settles once the end of the last turn has been dealt with. */
  #turnEnd?: Promise<void>;

  async hear(message: ToBridge): Promise<void> {
    if (message.type === "session") return this.#open(message.id, message.transcript);
    if (message.type === "cancel") return this.#calls.get(message.call)?.abort();
    const mailbox = this.#mailbox;
    if ("call" in message) return send({ type: "result", call: message.call, ...(await this.#answer(message)) });
    if (!mailbox) return;
    if (message.type === "dialog") this.#isDialogOpen = message.isOpen;
    if (message.type === "turn started") this.#isBusy = true;
    if (message.type === "tool started") mailbox.toolStarted(isTalk(message.tool, message.input));
    if (message.type === "escape") mailbox.queue.pause.runEnded("aborted");
    if (message.type === "turn ended") this.#endTurn(mailbox, ENDINGS[message.reason] ?? "completed", message.answer);
    if (message.type === "dropped") {
      // Whatever refused it would refuse it again at once.
      mailbox.queue.pause.runEnded("interrupted");
      mailbox.queue.dropped(message.delivery);
      this.report(`Claude Code did not take mail (${clip(oneLine(message.reason), 200)}). It waits, and comes again.`);
    }
    mailbox.queue.requestCheck();
  }

  report(problem: string): void {
    if (isNews(this.#told, problem)) send({ type: "notice", text: forShell(problem) });
  }

  /** A claim with no receipt stays, for the next session to judge once Claude Code has gone. */
  async close(): Promise<void> {
    await this.#mailbox?.close();
  }

  #open(id: string, transcript: string): void {
    const old = this.#mailbox;
    if (old?.sessionId === id) return;
    void old?.close().then(async () => {
      await sleep(LAG_MS);
      old.queue.dropped();
    });
    const report = (problem: string): void => this.report(problem);
    const owner = this.#owner;
    const agent: Agent = {
      isBusy: () => this.#isBusy,
      obstacle: () =>
        this.#isBusy || this.#turnEnd ? "the agent is busy" : this.#isDialogOpen ? "a dialog is open" : undefined,
      batchBytes: () => BATCH_BYTES,
      transcript: () => transcriptAt(transcript),
      wake: (claim) => {
        const delivery = claim();
        if (delivery) send({ type: "submit", delivery: delivery.id, text: delivery.text });
      },
    };
    this.#isBusy = false;
    this.#mailbox = new Mailbox(
      {
        identity: () => ({ agent: AGENT, id, name: sessionName(owner), project: this.#project, owner }),
        agent,
        report,
        changed: () => this.#showStatus(),
      },
      { ...userOptions(report), pause: this.#pause, startedAt: this.#startedAt },
    );
    this.#mailbox.start();
  }

  #showStatus(): void {
    const line = this.#mailbox && statusLine(this.#mailbox);
    if (line !== this.#status) send({ type: "status", text: line && forShell(line) });
    this.#status = line;
  }

  #endTurn(mailbox: Mailbox, ending: RunEnding, answer: string): void {
    this.#isBusy = false;
    // After Esc, only the next prompt shows whether what went with this one stays in the conversation.
    const run = { ending, lastText: answer, cause: answer || undefined, hasQueuedInput: ending === "aborted" };
    const ended = (run.hasQueuedInput ? Promise.resolve() : awaitReceipts(mailbox)).then(() => {
      if (this.#turnEnd === ended) this.#turnEnd = undefined;
      return mailbox.runEnded(run);
    });
    this.#turnEnd = ended;
  }

  async #answer(request: Request & { call: number }): Promise<Result> {
    await this.#turnEnd;
    const mailbox = this.#mailbox;
    if (!mailbox) return { isError: true };
    if (request.type !== "inbox") {
      if (request.type === "typed") mailbox.userPrompted();
      // A prompt that is typed during a turn may wait in Claude Code's queue, and be taken back.
      if (request.type === "typed" && this.#isBusy) return {};
      const delivery = await mailbox.queue.take(request.type === "typed" ? "low" : "urgent");
      return { text: delivery?.text, delivery: delivery?.id };
    }
    const stopper = new AbortController();
    this.#calls.set(request.call, stopper);
    await awaitReceipts(mailbox);
    const result = await callTool(mailbox, request.input, { signal: stopper.signal, leaveAnswer: request.isSubagent });
    this.#calls.delete(request.call);
    return result;
  }
}

export async function bridge(): Promise<void> {
  const served = new Bridge();
  // Claude Code has gone, and our input ends next.
  process.stdout.on("error", () => {});
  send({ type: "ready", tool: TOOL });
  onLines(process.stdin, (line) => served.hear(JSON.parse(line)).catch((error) => served.report(errorText(error))));
  await Promise.race([once(process.stdin, "end"), ...["SIGTERM", "SIGHUP"].map((signal) => once(process, signal))]);
  await served.close();
  process.exit();
}
