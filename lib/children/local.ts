// Does the work of the session tools, such as `send_to_session`, when each child is a pi process that we start
// ourselves. `taiji.ts` is the alternative.
import { basename } from "node:path";
import type { HopCount } from "../delivery/source.ts";
import { clip, oneLine, plural } from "../message/text.ts";
import type { LoopGuard } from "../post/loop-guard.ts";
import { lifeOf } from "../store/owner.ts";
import { compressHistory, expandHistory, readHistory } from "./history.ts";
import type { Pool } from "./pool.ts";
import { type Params, SessionError, type SessionHost, untilAborted } from "./requests.ts";
import { type Sidecar, type Spent, sumOf } from "./sidecars.ts";

type Choices = Pick<Sidecar, "cwd" | "model" | "thinking" | "tools">;

const MAX_LABEL_LENGTH = 80;
const SUMMARY_LENGTH = 1000;

function promptOf({ prompt }: Params): string {
  if (!prompt?.trim()) throw new SessionError("The prompt is empty.");
  return prompt;
}

export class LocalSessions {
  readonly pool: Pool;
  readonly #guard: LoopGuard;
  readonly #choicesOf: (params: Params) => Choices;
  readonly #turns = new Map<string, Promise<unknown>>();

  constructor(pool: Pool, guard: LoopGuard, choicesOf: (params: Params) => Choices) {
    this.pool = pool;
    this.#guard = guard;
    this.#choicesOf = choicesOf;
  }

  readonly call: SessionHost = async (action, params, signal) => {
    const { sidecars } = this.pool;
    if (action === "create") return this.#create(params, signal);
    if (action === "list") {
      const row = (sidecar: Sidecar): object => {
        const { id, label, cwd, parent } = sidecar;
        return { id, label, cwd, status: this.statusOf(sidecar), spawnSource: "agent", parentAgentSessionId: parent };
      };
      return { sessions: sidecars.all().map(row) };
    }
    const sidecar = sidecars.find(params.sessionId ?? "");
    const { id } = sidecar;
    if (action === "status") {
      const { ms, tokens, cost } = this.spentBy(sidecar);
      const spent = { seconds: Math.round(ms / 1000), tokens, cost: Number(cost.toFixed(4)) };
      return { status: this.statusOf(sidecar), modelId: sidecar.model, doing: this.pool.get(id)?.doing, ...spent };
    }
    if (action === "history") {
      sidecars.update(id, { seen: sidecar.results });
      return readHistory(sidecars.dirOf(id), params.tailTurns);
    }
    return this.#inTurn(id, () => {
      signal.throwIfAborted();
      if (action === "send") return this.#send(id, promptOf(params), signal, this.#nextPass(), params.urgent);
      if (action === "abort") return this.#abort(id);
      return action === "archive" ? this.#archive(id) : this.#delete(id);
    });
  };

  statusOf({ id, archived, active, process }: Sidecar): "active" | "idle" | "stopped" | "archived" {
    if (archived) return "archived";
    const child = this.pool.get(id);
    if (child) return child.active ? "active" : "idle";
    if (!process || lifeOf(process) !== "alive") return "stopped";
    return active ? "active" : "idle";
  }

  spentBy({ id, spent }: Sidecar): Spent {
    return sumOf(spent, this.pool.get(id)?.spent);
  }

  /**
   * Sends a prompt that the user has typed. The prompt reaches a working child at its next turn, and starts the loop
   * guard's count of hops afresh.
   */
  sendByHand(id: string, prompt: string): Promise<object> {
    return this.#inTurn(id, () =>
      this.#send(id, prompt, new AbortController().signal, { hops: 0, worked: false }, true),
    );
  }

  /**
   * Gives the parent's closing words to a child whose question the parent has not replied to. If that would pass the
   * limit of hops, the child goes on waiting until the user answers.
   */
  answerUnasked(id: string, lastText: string): void {
    const travel = this.#guard.next();
    if (travel.hops > this.#guard.maxHops) return;
    this.pool.sidecars.update(id, { travel });
    this.pool.get(id)?.answer(`Your parent sent no reply.${lastText && ` Its closing words:\n${lastText}`}`);
  }

  restore(id: string): Promise<void> {
    return this.#inTurn(id, async () => {
      await expandHistory(this.pool.sidecars.dirOf(id));
      this.pool.sidecars.update(id, { archived: undefined });
    });
  }

  #nextPass(): HopCount {
    const travel = this.#guard.next();
    if (travel.hops > this.#guard.maxHops) throw this.#guard.refusal();
    return travel;
  }

  /** pi runs a turn's tool calls side by side, but those that change one child must go one at a time. */
  #inTurn<Result>(id: string, work: () => Promise<Result>): Promise<Result> {
    const result = (this.#turns.get(id) ?? Promise.resolve()).then(work);
    this.#turns.set(
      id,
      result.catch(() => {}),
    );
    return result;
  }

  async #create(params: Params, signal: AbortSignal): Promise<object> {
    const choices = this.#choicesOf(params);
    this.#nextPass();
    const label = clip(oneLine(params.label ?? "") || oneLine(basename(choices.cwd)) || "child", MAX_LABEL_LENGTH);
    const { id, model } = this.pool.sidecars.create({ label, ...choices });
    try {
      const child = await this.pool.start(id, signal);
      const failure = await untilAborted(child.started, signal);
      if (failure) throw new SessionError(`The child did not start. ${failure}`);
    } catch (error) {
      await this.pool.stop(id);
      this.pool.sidecars.erase(id);
      throw error;
    }
    if (params.prompt?.trim()) await this.#send(id, params.prompt, signal, this.#guard.next());
    return { sessionId: id, status: "created", modelId: model };
  }

  async #send(id: string, prompt: string, signal: AbortSignal, travel: HopCount, isUrgent?: boolean): Promise<object> {
    if (this.pool.sidecars.get(id).archived) {
      throw new SessionError("The session is archived.", "The user can restore it with /sessions.");
    }
    await this.pool.prompt(id, prompt, signal, travel, isUrgent);
    return { queued: true };
  }

  async #abort(id: string): Promise<object> {
    const child = this.pool.get(id);
    const dropped = child ? await child.abort() : await this.pool.stop(id);
    this.pool.sidecars.update(id, { active: false });
    return { success: true, ...(dropped?.length && { droppedPrompts: dropped.map((prompt) => clip(prompt, 200)) }) };
  }

  async #archive(id: string): Promise<object> {
    const { sidecars } = this.pool;
    if (this.statusOf(sidecars.get(id)) === "active") {
      throw new SessionError("The session is running.", "Wait for its result, or call abort_session first.");
    }
    await this.pool.stop(id);
    const { messages, truncated } = await readHistory(sidecars.dirOf(id));
    const prompts = messages.filter(({ role }) => role === "user");
    const answer = messages.findLast(({ role }) => role === "assistant");
    const summary = [
      `${truncated ? "At least " : ""}${plural(prompts.length, "prompt")}.`,
      prompts[0] && `Last prompt: ${clip(prompts.at(-1)?.content ?? "", SUMMARY_LENGTH)}`,
      answer && `Last answer: ${clip(answer.content, SUMMARY_LENGTH)}`,
    ];
    // The sidecar is marked before the transcript is compressed, because a child that is not marked as archived must
    // always have a transcript that pi can open.
    sidecars.update(id, { archived: { at: Date.now(), summary: summary.filter(Boolean).join("\n") } });
    this.pool.results.archiveSeen(sidecars.get(id));
    await compressHistory(sidecars.dirOf(id));
    return { archived: true, sessionId: id };
  }

  async #delete(id: string): Promise<object> {
    await this.pool.stop(id);
    this.pool.results.archiveSeen(this.pool.sidecars.get(id));
    const trash = this.pool.sidecars.trash(id);
    this.pool.results.moveDelivered(id, trash);
    return { deleted: true, sessionId: id, trash };
  }
}
