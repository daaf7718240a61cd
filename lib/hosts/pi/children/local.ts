// The session tools' work on plain pi.
import { basename, sep } from "node:path";
import { clip, oneLine, plural } from "../../../message/text.ts";
import { type Params, SessionError, type SessionHost, untilAborted } from "../../../sources/children/requests.ts";
import { moveDeliveredResults } from "../../../sources/children/results.ts";
import type { Sidecar } from "../../../sources/children/sidecars.ts";
import { resolvePath } from "../../../store/files.ts";
import { lifeOf } from "../../../store/owner.ts";
import { compressHistory, expandHistory, readHistory } from "./history.ts";
import { childFolder, type Pool } from "./pool.ts";

/** What a new child inherits. */
export interface Parent {
  cwd: string;
  model?: string;
  thinking?: string;
  trusted: boolean;
}

const MAX_LABEL_LENGTH = 80;
const SUMMARY_LENGTH = 1000;

function promptOf({ prompt }: Params): string {
  if (!prompt?.trim()) throw new SessionError("The prompt is empty.");
  return prompt;
}

export class LocalSessions {
  readonly pool: Pool;
  readonly #parent: () => Parent;
  readonly #turns = new Map<string, Promise<unknown>>();

  constructor(pool: Pool, parent: () => Parent) {
    this.pool = pool;
    this.#parent = parent;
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
    const sidecar = sidecars.get(params.sessionId ?? "");
    const { id } = sidecar;
    if (action === "status") return { status: this.statusOf(sidecar), modelId: sidecar.model };
    if (action === "history") return readHistory(sidecars.dirOf(id), params.tailTurns);
    return this.#inTurn(id, () => {
      signal.throwIfAborted();
      if (action === "send") return this.#send(id, promptOf(params), signal);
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

  restore(id: string): Promise<void> {
    return this.#inTurn(id, async () => {
      await expandHistory(this.pool.sidecars.dirOf(id));
      this.pool.sidecars.update(id, { archived: undefined });
    });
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
    const { model, thinking, trusted, cwd: parentCwd } = this.#parent();
    if (!model) throw new SessionError("This session has no model for a child to use.");
    const cwd = childFolder(resolvePath(parentCwd, params.cwd ?? "."));
    const { id } = this.pool.sidecars.create({
      label: clip(oneLine(params.label ?? "") || oneLine(basename(cwd)) || "child", MAX_LABEL_LENGTH),
      cwd,
      model,
      thinking,
      // Trust that was given for one run is not passed on, and a refusal is.
      distrusted: !trusted && `${cwd}${sep}`.startsWith(`${parentCwd}${sep}`),
    });
    try {
      const child = await this.pool.start(id, signal);
      const failure = await untilAborted(child.started, signal);
      if (failure) throw new SessionError(`The child did not start. ${failure}`);
    } catch (error) {
      await this.pool.stop(id);
      this.pool.sidecars.erase(id);
      throw error;
    }
    if (params.prompt?.trim()) await this.#send(id, params.prompt, signal);
    return { sessionId: id, status: "created", modelId: model };
  }

  async #send(id: string, prompt: string, signal: AbortSignal): Promise<object> {
    if (this.pool.sidecars.get(id).archived) {
      throw new SessionError("The session is archived.", "The user can restore it with /sessions.");
    }
    await this.pool.prompt(id, prompt, signal);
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
    // Marked first: a child that is not marked archived must always have a session file that pi can open.
    sidecars.update(id, { archived: { at: Date.now(), summary: summary.filter(Boolean).join("\n") } });
    await compressHistory(sidecars.dirOf(id));
    return { archived: true, sessionId: id };
  }

  async #delete(id: string): Promise<object> {
    await this.pool.stop(id);
    const trash = this.pool.sidecars.trash(id);
    moveDeliveredResults(this.pool.sidecars, id, trash);
    return { deleted: true, sessionId: id, trash };
  }
}
