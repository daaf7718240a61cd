// Sending and replying, for a session and for a script alike.
import { statSync } from "node:fs";
import { basename } from "node:path";
import type { HopCount } from "../../delivery/source.ts";
import type { Headers } from "../../message/headers.ts";
import { LAST_WORDS, type Outcome } from "../../message/message.ts";
import { answersTo, scriptDeadline, sessionPart, shortId } from "../../message/names.ts";
import { clip, formatBytes, oneLine } from "../../message/text.ts";
import { inboxOf } from "../../sources/inbox/folder.ts";
import { type Posted, post } from "../../sources/inbox/post.ts";
import { resolvePath } from "../../store/files.ts";
import type { JournalEntry } from "../../store/journal.ts";
import { Spool } from "../../store/spool.ts";
import type { Mailbox } from "../mailbox.ts";
import {
  AddressError,
  type Directory,
  describePeer,
  resolveAddress,
  resolveBroadcast,
  type Target,
} from "./address.ts";
import { entryOf, isQuestion, type Received } from "./correspondence.ts";
import { chooseOriginal, isSentBy } from "./reply-target.ts";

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

export class Outbox {
  readonly #mailbox: Mailbox;

  constructor(mailbox: Mailbox) {
    this.#mailbox = mailbox;
  }

  resolve(address: string, directory = this.#directory()): Target {
    if (resolveBroadcast(address, directory))
      throw new AddressError(`A question goes to one session, not to "${address}".`);
    const { host } = this.#mailbox;
    if (
      host.agent &&
      answersTo(host.identity(), address) &&
      !directory.peers.some((peer) => answersTo(peer, address))
    ) {
      throw new AddressError(`"${address}" is this session, which never receives what it sends.`);
    }
    return resolveAddress(address, directory);
  }

  /** Throws now if nothing could be sent to this address. */
  check(address: string): void {
    if (!resolveBroadcast(address, this.#directory())) this.resolve(address);
  }

  /** One message, or one for each session of a broadcast. What goes to a sender whose question is open is the reply. */
  async send(address: string, draft: Draft): Promise<Sent[]> {
    const directory = this.#directory();
    const everyone = resolveBroadcast(address, directory);
    if (everyone) return Promise.all(everyone.map((target) => this.#post(target, draft)));
    const questions = this.#mailbox.sessionId && !draft.isTyped ? this.#mailbox.correspondence.openQuestions() : [];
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
        hadReader: target.readers.length > 0,
        reader: target.readers.length === 1 ? target.readers[0]?.name : undefined,
      },
    );
  }

  async reply(draft: Draft, id?: string, to?: string): Promise<Sent> {
    const { correspondence, inbox } = this.#mailbox;
    // A command in an agent's shell finds the agent's mail, wherever the shell has gone.
    const project = this.#mailbox.peers().find(({ id }) => id === this.#mailbox.sessionId)?.project;
    const spool = project ? new Spool(inboxOf(project)) : inbox.spool;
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
    await this.#post(this.#replyTarget(question), draft, headers, entry, this.#mailbox.guard.nextForAnswer());
  }

  /** Where replies to this session go. */
  address(): string {
    const { project, id } = this.#mailbox.host.identity();
    return `${project}#${shortId(id)}`;
  }

  #directory(): Directory {
    const { host, presence } = this.#mailbox;
    const { project } = host.identity();
    return {
      cwd: host.cwd ?? project,
      project,
      peers: this.#mailbox.peers(),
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
    return resolveAddress(address, this.#directory(), true);
  }

  #answer(original: Received, draft: Draft): Promise<Sent> {
    const { guard, sessionId } = this.#mailbox;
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
    const { host, guard, correspondence } = this.#mailbox;
    const self = host.identity();
    if (draft.urgent && draft.low) throw new Error("A message is either urgent or low, not both.");
    const travel = draft.isTyped ? { hops: 0, worked: false } : (counted ?? guard.next());
    guard.admit(travel);
    const headers: Headers = {
      from: clip(self.name ?? basename(self.project), 100),
      "reply-to": host.agent && this.address(),
      to: target.to,
      priority: draft.urgent ? "urgent" : draft.low ? "low" : undefined,
      key: draft.key,
      batch: draft.alone ? "alone" : undefined,
      worked: travel.worked ? "yes" : undefined,
      hops: travel.hops > 0 ? String(travel.hops) : undefined,
      subject: draft.subject,
      ...more,
    };
    const posted = await post(
      target.project,
      headers,
      withAttachments(draft, host.cwd ?? self.project),
      ({ id, path }) => {
        correspondence.record({
          ...entryOf("sent", target.project, { id, name: basename(path), headers }),
          session: self.id,
          ...entry,
        });
      },
    );
    const isHeld = travel.hops > guard.maxHops;
    const held = `Held for the user: this exchange has passed ${guard.maxHops} hops (maxHops). Send no more.`;
    return { ...posted, target, isHeld, status: isHeld ? held : statusOf(target) };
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

function statusOf({ project, to = "", readers }: Target): string {
  if (Date.now() < scriptDeadline(sessionPart(to))) return "Queued for the script that asked.";
  if (readers.length > 0) return `Queued for ${readers.map(describePeer).join(" or ")}.`;
  const start = to
    ? `${oneLine(to)} is not running now, and it waits until a session of that name starts`
    : "It waits until a session starts";
  return `Queued in ${oneLine(project)}, but nobody is running there to take it. ${start}.`;
}
