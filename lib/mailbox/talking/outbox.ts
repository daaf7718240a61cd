// Sending and replying, for a session and for a script alike.
import { basename, dirname } from "node:path";
import type { HopCount } from "../../delivery/source.ts";
import { formatAddress, parseAddress } from "../../message/address.ts";
import type { Headers } from "../../message/headers.ts";
import { gistOf, type Outcome, type Sender } from "../../message/message.ts";
import { answersTo, shortId } from "../../message/names.ts";
import { causeOf, clip, oneLine } from "../../message/text.ts";
import { discard } from "../../sources/inbox/archive.ts";
import { inboxOf } from "../../sources/inbox/folder.ts";
import { type Posted, post } from "../../sources/inbox/post.ts";
import type { JournalEntry } from "../../store/journal.ts";
import { Spool } from "../../store/spool.ts";
import { makePrivateDir } from "../../store/write.ts";
import type { Home } from "../home.ts";
import { firstWordsOf } from "../reports/state.ts";
import { AddressError, type Directory, resolveAddress, resolveBroadcast, type Target, USER } from "./address.ts";
import { type Correspondence, entryOf, isQuestion, type Received } from "./correspondence.ts";
import { bodyOf, type Draft, headersOf, outcomeSubject, statusOf } from "./draft.ts";
import type { LoopGuard } from "./loop-guard.ts";
import type { Identity, PeerRecord } from "./presence.ts";
import { chooseOriginal, isSentBy } from "./reply-target.ts";

export type { Draft };

export interface Sent extends Posted {
  target: Target;
  dueAt?: number;
  /** The loop guard will hold it. */
  isHeld: boolean;
  /** What will become of it, in a sentence. */
  status: string;
}

interface Parts {
  home: Home;
  self: Identity;
  /** A script has no address of its own. */
  isSession: boolean;
  sender: Sender;
  /** The session whose mail it answers, if any. */
  sessionId?: string;
  /** Where relative paths start, if not in the project. */
  cwd?: string;
  /** The other running sessions. */
  peers(): PeerRecord[];
  correspondence: Correspondence;
  guard: LoopGuard;
}

/** A message that is being answered, and the inbox that it was written to. */
type Original = Pick<Received, "id" | "name" | "project" | "headers"> & Partial<Pick<Received, "key" | "delivery">>;

const ABOUT_LENGTH = 48;

export function describeUntold(name: string, error: unknown): string {
  return `Cannot tell the sender of ${oneLine(name)} how it ended (${causeOf(error)}). Tell them yourself, or they may go on waiting.`;
}

export class Outbox {
  readonly #parts: Parts;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  resolve(text: string, directory = this.#directory()): Target {
    const address = parseAddress(text);
    if (resolveBroadcast(address, directory))
      throw new AddressError(`A question goes to one session, not to "${text}".`);
    if (this.#isSelf(text, directory))
      throw new AddressError(`"${text}" is this session, which never receives what it sends, unless that has a delay.`);
    return resolveAddress(address, directory);
  }

  /** Throws now if nothing could be sent to this address. */
  check(address: string): void {
    if (!resolveBroadcast(parseAddress(address), this.#directory())) this.resolve(address);
  }

  /** One message, or one for each session of a broadcast. What goes to a sender whose question is open is the reply. */
  async send(address: string, draft: Draft): Promise<Sent[]> {
    const { self, isSession, sessionId, correspondence } = this.#parts;
    const directory = this.#directory();
    const everyone = resolveBroadcast(parseAddress(address), directory);
    if (everyone) return Promise.all(everyone.map((target) => this.#post(target, draft)));
    if (draft.notBefore && isSession && (address === "" || this.#isSelf(address, directory))) {
      const target = { project: self.project, to: self.name ?? shortId(self.id), readers: [], isSelf: true };
      return [await this.#post(target, draft, { "reply-to": undefined })];
    }
    const questions = sessionId && !draft.isTyped && !draft.notBefore ? correspondence.openQuestions() : [];
    const target = questions.length > 0 ? this.#resolveIfKnown(address, directory) : undefined;
    const question = questions.find((question) => isSentBy(question, address, target));
    return [
      await (question ? this.answer(question, draft) : this.#post(target ?? this.resolve(address, directory), draft)),
    ];
  }

  ask(target: Target, draft: Draft, replyTo: string): Promise<Sent> {
    const { readers } = target;
    const entry = {
      owner: this.#parts.self.owner,
      hadReader: readers.some(({ fetches }) => !fetches) && !draft.notBefore,
      reader: readers.length === 1 ? readers[0]?.name : undefined,
    };
    return this.#post(target, draft, { expects: "reply", "reply-to": replyTo }, entry);
  }

  /** `to` narrows the search for the message to one sender's. */
  async reply(draft: Draft, id?: string, to?: string): Promise<Sent> {
    const { correspondence, self, sessionId, peers } = this.#parts;
    // A command in an agent's shell finds the agent's mail, wherever the shell has gone.
    const { project } = peers().find(({ id }) => id === sessionId) ?? self;
    const from = to ? { address: to, target: this.#resolveIfKnown(to) } : undefined;
    return this.answer(chooseOriginal(correspondence.received(), new Spool(inboxOf(project)), { id, from }), draft);
  }

  async answer(original: Received, draft: Draft): Promise<Sent> {
    const { guard, sessionId } = this.#parts;
    // A script has seen no delivery, so it counts from the message itself.
    if (!sessionId) guard.received({ hops: Number.parseFloat(original.headers.hops ?? "") || 0, worked: false }, false);
    const travel = isQuestion(original) && original.state === "open" ? guard.nextForAnswer() : guard.next();
    const entry = { answers: original.key, session: sessionId };
    return this.#post(this.#replyTarget(original), draft, this.#replyHeaders(original), entry, travel);
  }

  /**
   * Tells the sender of a question that no reply will come. `text` is the cause, or the agent's closing words.
   * `onBehalfOf` is the session that stored the question, if that is not this one.
   */
  async sendOutcome(
    question: Original,
    outcome: Outcome,
    text: string,
    { isClosingWords = false, isTyped = false, onBehalfOf = "", from = "" } = {},
  ): Promise<void> {
    const target = this.#replyTarget(question);
    const draft = { message: text, subject: outcomeSubject(isClosingWords, target), isTyped };
    const headers = {
      outcome,
      ...this.#replyHeaders(question),
      ...(from && { from }),
      ...(!isClosingWords && { "reply-to": undefined }),
    };
    const entry = { answers: question.key, ...(onBehalfOf && { session: onBehalfOf }) };
    await this.#post(target, draft, headers, entry, this.#parts.guard.nextForAnswer());
  }

  /** Where replies to this session go. */
  address(): string {
    const { project, id } = this.#parts.self;
    return formatAddress({ path: project, session: shortId(id) });
  }

  #isSelf(text: string, { peers }: Directory): boolean {
    const { self, isSession } = this.#parts;
    return isSession && answersTo(self, text) && !peers.some((peer) => answersTo(peer, text));
  }

  #directory(): Directory {
    const { self, cwd, home, peers } = this.#parts;
    const { project } = self;
    const recentlyNamed: Directory["recentlyNamed"] = (name) => home.presence.recentlyNamed(name);
    return { cwd: cwd ?? project, project, peers: peers(), userDir: home.userDir, recentlyNamed };
  }

  #resolveIfKnown(address: string, directory?: Directory): Target | undefined {
    try {
      return this.resolve(address, directory);
    } catch (error) {
      if (error instanceof AddressError) return undefined;
      throw error;
    }
  }

  #replyTarget({ id, headers }: Original): Target {
    const address = headers["reply-to"];
    if (!address) throw new Error(`Message ${id} has no reply-to header, so there is nowhere to reply. Use send.`);
    return resolveAddress(parseAddress(address), this.#directory(), true);
  }

  #replyHeaders(original: Original): Headers {
    const about = original.headers.subject ?? firstWordsOf(this.#parts.home, original);
    return { "in-reply-to": original.id, about: about && clip(about, ABOUT_LENGTH) };
  }

  async #post(
    target: Target,
    draft: Draft,
    more: Headers = {},
    entry: Partial<JournalEntry> = {},
    counted?: HopCount,
  ): Promise<Sent> {
    const { home, self, isSession, cwd, guard, correspondence } = this.#parts;
    const { project, to, isUser } = target;
    const sender = draft.isTyped ? "person" : this.#parts.sender;
    const travel = sender === "person" ? { hops: 0, worked: false } : (counted ?? guard.next());
    // However long an exchange has been, the person can be told of it.
    const hops = isUser ? Math.min(travel.hops, guard.maxHops) : travel.hops;
    const isPersonAnswering = draft.isTyped && more["in-reply-to"] !== undefined;
    const headers: Headers = {
      ...headersOf(draft),
      ...{ sender, to },
      from: isPersonAnswering ? USER : clip(self.name ?? basename(self.project), 100),
      "reply-to": isSession && !isPersonAnswering ? this.address() : sender === "person" ? home.userDir : undefined,
      worked: travel.worked ? "yes" : undefined,
      hops: hops > 0 ? String(hops) : undefined,
      ...more,
    };
    guard.admit({ ...travel, hops });
    const body = bodyOf(draft, cwd ?? self.project);
    if (isUser) makePrivateDir(project);
    const record = (event: JournalEntry["event"], { id, path }: Posted, fields = {}): void =>
      correspondence.record({ ...entryOf(event, project, { id, name: basename(path), headers }), ...fields });
    const posted = await post(project, headers, body, (posted) =>
      record("sent", posted, { session: self.id, ...entry }),
    );

    const taker = home.scripts.takerOf(headers);
    // Nobody may ever run in the folder where that script waited.
    if (taker === "nobody" && discard(new Spool(dirname(posted.path)), basename(posted.path)))
      record("discarded", posted);
    if (isUser && !draft.notBefore) {
      const what = headers.subject ?? gistOf(String(body).slice(0, 1000));
      home.notifier.notify(posted.id, `${headers.from}${headers.expects ? " asks" : ""} · ${what}`);
    }
    const isHeld = hops > guard.maxHops;
    const held = `Held for the user: this exchange has passed ${guard.maxHops} hops (maxHops). Send no more.`;
    return {
      ...posted,
      target,
      isHeld,
      dueAt: draft.notBefore,
      status: isHeld ? held : statusOf(target, posted.id, draft, taker),
    };
  }
}
