// Sending and replying, for a session and for a script alike.
import { statSync } from "node:fs";
import { basename, dirname } from "node:path";
import type { HopCount } from "../../delivery/source.ts";
import { formatAddress, parseAddress } from "../../message/address.ts";
import type { Headers } from "../../message/headers.ts";
import { LAST_WORDS, type Outcome } from "../../message/message.ts";
import { answersTo, shortId } from "../../message/names.ts";
import { causeOf, clip, formatBytes, oneLine } from "../../message/text.ts";
import { discard } from "../../sources/inbox/archive.ts";
import { inboxOf } from "../../sources/inbox/folder.ts";
import { type Posted, post } from "../../sources/inbox/post.ts";
import { resolvePath } from "../../store/files.ts";
import type { JournalEntry } from "../../store/journal.ts";
import { Spool } from "../../store/spool.ts";
import { AddressError, type Directory, resolveAddress, resolveBroadcast, type Target } from "./address.ts";
import { type Correspondence, entryOf, isQuestion, type Received } from "./correspondence.ts";
import type { LoopGuard } from "./loop-guard.ts";
import { describePeer, type Identity, type PeerRecord, type Presence } from "./presence.ts";
import { chooseOriginal, isSentBy } from "./reply-target.ts";
import type { Scripts } from "./scripts.ts";

export interface Draft {
  message: string | Buffer;
  subject?: string;
  urgent?: boolean;
  low?: boolean;
  key?: string;
  alone?: boolean;
  /** Paths of files for the agent to read. */
  attach?: string[];
  /** The person typed it, so no agent has passed it on. */
  isTyped?: boolean;
}

export interface Sent extends Posted {
  target: Target;
  /** The loop guard will hold it. */
  isHeld: boolean;
  /** What will become of it, in a sentence. */
  status: string;
}

interface Parts {
  self: Identity;
  /** A script has no address of its own. */
  isAgent: boolean;
  /** The session whose mail it answers, if any. */
  sessionId?: string;
  /** Where relative paths start, if not in the project. */
  cwd?: string;
  presence: Presence;
  scripts: Scripts;
  /** The other running sessions. */
  peers(): PeerRecord[];
  correspondence: Correspondence;
  guard: LoopGuard;
}

export function describeUntold(name: string, error: unknown): string {
  return `Cannot tell the sender of ${oneLine(name)} how it ended (${causeOf(error)}). Tell them yourself, or they may go on waiting.`;
}

export class Outbox {
  readonly #parts: Parts;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  resolve(text: string, directory = this.#directory()): Target {
    const { self, isAgent } = this.#parts;
    const address = parseAddress(text);
    if (resolveBroadcast(address, directory))
      throw new AddressError(`A question goes to one session, not to "${text}".`);
    if (isAgent && answersTo(self, text) && !directory.peers.some((peer) => answersTo(peer, text)))
      throw new AddressError(`"${text}" is this session, which never receives what it sends.`);
    return resolveAddress(address, directory);
  }

  /** Throws now if nothing could be sent to this address. */
  check(address: string): void {
    if (!resolveBroadcast(parseAddress(address), this.#directory())) this.resolve(address);
  }

  /** One message, or one for each session of a broadcast. What goes to a sender whose question is open is the reply. */
  async send(address: string, draft: Draft): Promise<Sent[]> {
    const directory = this.#directory();
    const everyone = resolveBroadcast(parseAddress(address), directory);
    if (everyone) return Promise.all(everyone.map((target) => this.#post(target, draft)));
    const questions = this.#parts.sessionId && !draft.isTyped ? this.#parts.correspondence.openQuestions() : [];
    const target = questions.length > 0 ? this.#resolveIfKnown(address, directory) : undefined;
    const question = questions.find((question) => isSentBy(question, address, target));
    return [
      await (question ? this.#answer(question, draft) : this.#post(target ?? this.resolve(address, directory), draft)),
    ];
  }

  ask(target: Target, draft: Draft, replyTo: string): Promise<Sent> {
    return this.#post(
      target,
      draft,
      { expects: "reply", "reply-to": replyTo },
      {
        owner: this.#parts.self.owner,
        hadReader: target.readers.length > 0,
        reader: target.readers.length === 1 ? target.readers[0]?.name : undefined,
      },
    );
  }

  async reply(draft: Draft, id?: string, to?: string): Promise<Sent> {
    const { correspondence, self } = this.#parts;
    // A command in an agent's shell finds the agent's mail, wherever the shell has gone.
    const project = this.#parts.peers().find(({ id }) => id === this.#parts.sessionId)?.project;
    const spool = new Spool(inboxOf(project ?? self.project));
    const from = to ? { address: to, target: this.#resolveIfKnown(to) } : undefined;
    return this.#answer(chooseOriginal(correspondence.received(), spool, { id, from }), draft);
  }

  /**
   * Tells the sender of a question that no reply will come. `text` is the cause, or the agent's last words.
   * `onBehalfOf` is the session that stored the question, if that is not this one.
   */
  async sendOutcome(
    question: Pick<Received, "id" | "headers"> & { key?: string },
    outcome: Outcome,
    text: string,
    { isLastWords = false, onBehalfOf = "" } = {},
  ): Promise<void> {
    const draft = { message: text, subject: isLastWords ? LAST_WORDS : "No answer" };
    const headers = { outcome, "in-reply-to": question.id, ...(!isLastWords && { "reply-to": undefined }) };
    const entry = { answers: question.key, ...(onBehalfOf && { session: onBehalfOf }) };
    await this.#post(this.#replyTarget(question), draft, headers, entry, this.#parts.guard.nextForAnswer());
  }

  /** Where replies to this session go. */
  address(): string {
    const { project, id } = this.#parts.self;
    return formatAddress({ path: project, session: shortId(id) });
  }

  #directory(): Directory {
    const { self, cwd, presence } = this.#parts;
    const { project } = self;
    return {
      cwd: cwd ?? project,
      project,
      peers: this.#parts.peers(),
      recentlyNamed: (name) => presence.recentlyNamed(name),
    };
  }

  #resolveIfKnown(address: string, directory?: Directory): Target | undefined {
    try {
      return this.resolve(address, directory);
    } catch (error) {
      if (error instanceof AddressError) return undefined;
      throw error;
    }
  }

  #replyTarget({ id, headers }: Pick<Received, "id" | "headers">): Target {
    const address = headers["reply-to"];
    if (!address) throw new Error(`Message ${id} has no reply-to header, so there is nowhere to reply. Use send.`);
    return resolveAddress(parseAddress(address), this.#directory(), true);
  }

  #answer(original: Received, draft: Draft): Promise<Sent> {
    const { guard, sessionId } = this.#parts;
    // A script has seen no delivery, so it counts from the message itself.
    if (!sessionId) guard.received({ hops: Number.parseFloat(original.headers.hops ?? "") || 0, worked: false }, false);
    const travel = isQuestion(original) && original.state === "open" ? guard.nextForAnswer() : guard.next();
    return this.#post(
      this.#replyTarget(original),
      draft,
      { "in-reply-to": original.id },
      { answers: original.key, session: sessionId },
      travel,
    );
  }

  async #post(
    target: Target,
    draft: Draft,
    more: Headers = {},
    entry: Partial<JournalEntry> = {},
    counted?: HopCount,
  ): Promise<Sent> {
    const { self, isAgent, cwd, guard, correspondence } = this.#parts;
    if (draft.urgent && draft.low) throw new Error("A message is either urgent or low, not both.");
    const travel = draft.isTyped ? { hops: 0, worked: false } : (counted ?? guard.next());
    guard.admit(travel);
    const headers: Headers = {
      from: clip(self.name ?? basename(self.project), 100),
      "reply-to": isAgent ? this.address() : undefined,
      to: target.to,
      priority: draft.urgent ? "urgent" : draft.low ? "low" : undefined,
      key: draft.key,
      batch: draft.alone ? "alone" : undefined,
      worked: travel.worked ? "yes" : undefined,
      hops: travel.hops > 0 ? String(travel.hops) : undefined,
      subject: draft.subject,
      ...more,
    };
    const posted = await post(target.project, headers, withAttachments(draft, cwd ?? self.project), ({ id, path }) => {
      correspondence.record({
        ...entryOf("sent", target.project, { id, name: basename(path), headers }),
        session: self.id,
        ...entry,
      });
    });
    const taker = this.#parts.scripts.takerOf(headers);
    // Nobody may ever run in the folder where that script waited.
    if (taker === "nobody" && discard(new Spool(dirname(posted.path)), basename(posted.path)))
      correspondence.record(
        entryOf("discarded", target.project, { id: posted.id, name: basename(posted.path), headers }),
      );
    const isHeld = travel.hops > guard.maxHops;
    const held = `Held for the user: this exchange has passed ${guard.maxHops} hops (maxHops). Send no more.`;
    return { ...posted, target, isHeld, status: isHeld ? held : statusOf(target, taker) };
  }
}

function withAttachments({ message, attach = [] }: Draft, cwd: string): string | Buffer {
  if (attach.length === 0) return message;
  const lines = attach.map((file) => {
    const path = resolvePath(cwd, file);
    const stats = statSync(path, { throwIfNoEntry: false });
    if (!stats?.isFile()) throw new Error(`Nothing was sent: there is no file ${oneLine(path)} to attach.`);
    return `Attached: ${path === oneLine(path) ? path : JSON.stringify(path)} (${formatBytes(stats.size)})\n`;
  });
  const gap = message.length === 0 ? "" : message.toString().endsWith("\n") ? "\n" : "\n\n";
  return Buffer.concat([Buffer.from(message), Buffer.from(gap + lines.join(""))]);
}

function statusOf({ project, to = "", readers }: Target, taker: ReturnType<Scripts["takerOf"]>): string {
  if (taker === "nobody") return "The script that asked no longer waits. The answer is kept, and its log has it.";
  if (taker) return "Queued for the script that asked.";
  if (readers.length > 0) return `Queued for ${readers.map(describePeer).join(" or ")}.`;
  const start = to
    ? `${oneLine(to)} is not running now, and it waits until a session of that name starts`
    : "It waits until a session starts";
  return `Queued in ${oneLine(project)}, but nobody is running there to take it. ${start}.`;
}
