// Sending and replying, for a session and for a script alike.

import { basename } from "node:path";
import type { HopCount } from "../delivery/source.ts";
import { inboxOf } from "../inbox/folder.ts";
import type { Home } from "../ledger/home.ts";
import type { JournalEntry } from "../ledger/journal.ts";
import type { Identity, PeerRecord } from "../ledger/presence.ts";
import { firstWordsOf } from "../ledger/state.ts";
import { formatAddress, parseAddress } from "../message/address.ts";
import type { Headers } from "../message/headers.ts";
import type { Outcome, Sender } from "../message/message.ts";
import { withoutUser } from "../message/message.ts";
import { answersTo, isUser, shortId, USER } from "../message/names.ts";
import { causeOf, clip, oneLine } from "../message/text.ts";
import { Spool } from "../store/spool.ts";
import {
  AddressError,
  type Directory,
  folderOf,
  notAMachine,
  resolveAddress,
  resolveBroadcast,
  type Target,
} from "./address.ts";
import { type Correspondence, isQuestion, type Received } from "./correspondence.ts";
import type { Courier } from "./courier.ts";
import { type Dispatched, dispatch } from "./dispatch.ts";
import { bodyOf, type Draft, headersOf, outcomeSubject } from "./draft.ts";
import type { LoopGuard } from "./loop-guard.ts";
import { chooseOriginal, isSentBy } from "./reply-target.ts";
import { endingTarget, replyTarget } from "./way-back.ts";

export type { Draft };

export interface Sent extends Dispatched {
  dueAt?: number;
  /** Asking the same again takes this question up, and makes no second. */
  canResume?: boolean;
  /** The loop guard will hold it. */
  isHeld: boolean;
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
  /** The other running sessions, with those from elsewhere that share one of these projects. */
  peers(...projects: string[]): PeerRecord[];
  courier: Courier;
  /** A session gets the answers that come too late for this script. */
  hasHeir: boolean;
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

  get sender(): Sender {
    return this.#parts.sender;
  }

  /** With `isReply`, the session that it names may have gone. */
  resolve(text: string, isReply = false, directory = this.#directory(text)): Target {
    const address = this.#parse(text);
    if (resolveBroadcast(address, directory))
      throw new AddressError(`A question goes to one session, not to "${text}".`);
    if (this.#isSelf(text, directory))
      throw new AddressError(`"${text}" is this session, which never receives what it sends, unless that has a delay.`);
    return resolveAddress(address, directory, isReply);
  }

  /** Throws now if nothing could be sent to this address. */
  check(address: string): void {
    if (!resolveBroadcast(this.#parse(address), this.#directory(address))) this.resolve(address);
  }

  /** One message, or one for each session of a broadcast. What goes to a sender whose question is open is the reply. */
  async send(address: string, draft: Draft): Promise<Sent[]> {
    const { self, isSession, sessionId, correspondence } = this.#parts;
    const directory = this.#directory(address);
    const everyone = resolveBroadcast(this.#parse(address), directory);
    if (everyone) return Promise.all(everyone.map((target) => this.#post(target, draft)));
    if (draft.notBefore && isSession && (address === "" || this.#isSelf(address, directory))) {
      const target = {
        project: self.project,
        to: self.name && !isUser(self.name) ? self.name : shortId(self.id),
        readers: [],
        isSelf: true,
      };
      return [await this.#post(target, draft, { "reply-to": undefined })];
    }
    const questions = sessionId && !draft.isTyped && !draft.notBefore ? correspondence.openQuestions() : [];
    const target = questions.length > 0 ? this.#resolveIfKnown(address, directory) : undefined;
    const question = questions.find((question) => isSentBy(question, address, target));
    return [
      await (question
        ? this.answer(question, draft)
        : this.#post(target ?? this.resolve(address, false, directory), draft)),
    ];
  }

  /** The sessions on a machine, which may be given with its colon. */
  async visit(name: string): ReturnType<Courier["machines"]["visit"]> {
    const machine = name.replace(/:$/, "");
    if (!this.#parts.home.settings.machines.includes(machine)) throw notAMachine(machine);
    return this.#parts.courier.machines.visit(machine);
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
    return this.#post(replyTarget(original, this.#resolveReplyTo), draft, this.#replyHeaders(original), entry, travel);
  }

  /**
   * Tells the sender of a question that no reply will come. `text` is the cause, or the agent's closing words.
   * `onBehalfOf` is the session that stored the question, if that is not this one. An ending that may not go where the
   * question asks is kept with the project's discarded mail, where `log` and `show` find it.
   */
  async sendOutcome(
    question: Original,
    outcome: Outcome,
    text: string,
    { isFromRun = false, isClosingWords = false, isTyped = false, onBehalfOf = "", from = "" } = {},
  ): Promise<void> {
    const allowed = isTyped
      ? replyTarget(question, this.#resolveReplyTo)
      : endingTarget(this.#parts.home, question, this.#resolveReplyTo, isFromRun);
    const target = allowed ?? { project: question.project, readers: [], isDiscarded: true };
    const draft = { message: text, subject: outcomeSubject(isClosingWords, target), isTyped };
    const headers = {
      outcome,
      ...this.#replyHeaders(question),
      ...(from && { from }),
      ...(!isClosingWords && { "reply-to": undefined }),
    };
    const entry = { answers: question.key, ...(onBehalfOf && { session: onBehalfOf }) };
    await this.#post(target, draft, headers, entry, this.#parts.guard.nextForAnswer());
    if (!allowed && isFromRun)
      throw new Error("only an agent's reply may make an inbox or reach another machine; pi-inbox show has the ending");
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

  #parse(address: string): ReturnType<typeof parseAddress> {
    return parseAddress(address, this.#parts.home.settings.machines);
  }

  #directory(address: string): Directory {
    const { self, cwd = self.project, home, peers } = this.#parts;
    const { project } = self;
    const addressed = [address, parseAddress(address).path ?? []]
      .flat()
      .flatMap((path) => folderOf(path, { cwd, project }) ?? []);
    const recentlyNamed: Directory["recentlyNamed"] = (name) => home.presence.recentlyNamed(name);
    return { cwd, project, peers: peers(...addressed), userDir: home.userDir, recentlyNamed };
  }

  #resolveIfKnown(address: string, directory?: Directory): Target | undefined {
    try {
      return this.resolve(address, false, directory);
    } catch (error) {
      if (error instanceof AddressError) return undefined;
      throw error;
    }
  }

  readonly #resolveReplyTo = (address: string): Target =>
    resolveAddress(this.#parse(address), this.#directory(address), true);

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
    const { home, self, isSession, cwd, guard } = this.#parts;
    const { to, isUser } = target;
    // An outcome that a command of the person's has caused is still not their word.
    const isAutomatic = !!more.outcome && this.#parts.sender === "person" && !draft.isTyped;
    const sender = draft.isTyped ? "person" : isAutomatic ? "script" : this.#parts.sender;
    const name = isAutomatic ? "pi-inbox" : (self.name ?? basename(self.project));
    const travel = sender === "person" ? { hops: 0, worked: false } : (counted ?? guard.next());
    // However long an exchange has been, the person can be told of it.
    const hops = isUser ? Math.min(travel.hops, guard.maxHops) : travel.hops;
    const isPersonAnswering = draft.isTyped && more["in-reply-to"] !== undefined;
    const given: Headers = {
      ...headersOf(draft),
      sender,
      to,
      from: isPersonAnswering ? USER : clip(name, 100),
      "reply-to": isSession && !isPersonAnswering ? this.address() : sender === "person" ? home.userDir : undefined,
      worked: travel.worked ? "yes" : undefined,
      hops: hops > 0 ? String(hops) : undefined,
      ...more,
    };
    const headers = sender === "person" ? given : withoutUser(given);
    guard.admit({ ...travel, hops });
    const body = bodyOf(draft, cwd ?? self.project, target);
    const fields = { session: self.id, ...entry };
    const sent = await dispatch(this.#parts, { target, headers, body, fields, draft });
    const isHeld = hops > guard.maxHops;
    const held = `Held for the user: this exchange has passed ${guard.maxHops} hops (maxHops). Send no more.`;
    return { ...sent, isHeld, dueAt: draft.notBefore, status: isHeld ? held : sent.status };
  }
}
