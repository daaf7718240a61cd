// Sending and replying, for a session and for a script alike.

import { isAbsolute } from "node:path";
import type { Claim, HopCount } from "../delivery/source.ts";
import { spoolOf } from "../inbox/folder.ts";
import type { JournalEntry } from "../ledger/entry.ts";
import { keyOf } from "../ledger/entry.ts";
import type { Mail, StoredMail } from "../ledger/fold.ts";
import type { Home } from "../ledger/home.ts";
import { isPrivate } from "../ledger/home.ts";
import { firstWordsOf } from "../ledger/missing.ts";
import type { Identity, PeerRecord } from "../ledger/presence.ts";
import { hasNamesakeAmong, nameOf } from "../ledger/presence.ts";
import { teamAround } from "../ledger/team.ts";
import { parseAddress } from "../message/address.ts";
import type { Headers } from "../message/headers.ts";
import type { Named, Outcome, SenderKind } from "../message/message.ts";
import { isQuestion, withoutUser } from "../message/message.ts";
import { answersTo, isUser, scriptDeadline, shortId, USER } from "../message/names.ts";
import { causeOf, clip, errorText, oneLine } from "../message/text.ts";
import { folderAt } from "../store/files.ts";
import {
  AddressError,
  type Directory,
  folderOf,
  notAMachine,
  resolveAddress,
  resolveBroadcast,
  type Target,
} from "./address.ts";
import { Correspondence } from "./correspondence.ts";
import { Courier } from "./courier.ts";
import { type Dispatched, dispatch } from "./dispatch.ts";
import type { Draft } from "./draft.ts";
import { bodyOf, headersOf } from "./draft.ts";
import { LoopGuard, type LoopState } from "./loop-guard.ts";
import { chooseOriginal, questionBehind } from "./reply-target.ts";
import { endingTarget, replyTarget } from "./way-back.ts";

export interface Sent extends Dispatched {
  /** The loop guard will hold the message. */
  isHeld: boolean;
}

export interface OutboxOptions {
  home: Home;
  /** The sender's identity, whose name may change. */
  self: Identity;
  kind: SenderKind;
  /** Where replies to the sender go. A script that does not wait has no such address. */
  address?: string;
  /** The running session in whose shell a script runs. The script's replies then answer that session's mail. */
  actsFor?: PeerRecord;
  /** The folder in which relative paths start. The default is the sender's project. */
  cwd?: string;
  /** The sender is an agent whose closing words go to its asker, so what it sends before those is only a note. */
  hasRuns?: boolean;
  /** The open claims of the sender's session. A reply finds their mail even if git has deleted its files. */
  claims?(): Claim[];
  loop: LoopState;
  /** Ends the sender's timers and connections. */
  signal?: AbortSignal;
  /** The courier of another sender in this process, whose connections this sender is to share. */
  courier?: Courier;
}

export interface OutcomeOptions {
  /** An agent's run has ended the question. */
  isFromRun?: boolean;
  /** The text is what the agent said last. */
  isClosingWords?: boolean;
  /** The agent has nothing to add to the notes that it sent. */
  notesWereAnswer?: boolean;
  /** The outcome tells the asker nothing new, so it starts no run. */
  isLow?: boolean;
  /** The person has ended the question. */
  isTyped?: boolean;
  /** The id of the session that stored the question, if that is not this session. `from` is that session's name. */
  onBehalfOf?: string;
  from?: string;
}

/** A message that is being answered, and the inbox that it was written to. */
type Original = Named & Pick<Mail, "project" | "stored">;

const ABOUT_LENGTH = 48;

export function describeUntold(name: string, error: unknown): string {
  return `Cannot tell the sender of ${oneLine(name)} how it ended (${causeOf(error)}). Tell them yourself, or they may go on waiting.`;
}

export class Outbox {
  readonly options: OutboxOptions;
  readonly home: Home;
  readonly self: Identity;
  readonly correspondence: Correspondence;
  readonly guard: LoopGuard;
  readonly courier: Courier;
  /** The session whose received mail this sender answers, if there is one. */
  readonly #readerId?: string;

  constructor(options: OutboxOptions) {
    const { home, self, address, actsFor, loop, signal = new AbortController().signal } = options;
    this.options = options;
    this.home = home;
    this.self = self;
    this.#readerId = address ? self.id : actsFor?.id;
    this.correspondence = new Correspondence(home.ledger, this.#readerId ?? self.id, address);
    this.guard = new LoopGuard(loop, home.settings.maxHops);
    this.courier = options.courier ?? new Courier(home, signal);
  }

  /**
   * The other running sessions. The list includes sessions of other sides that run in our project or in one of
   * `projects`.
   */
  peers(...projects: string[]): PeerRecord[] {
    return this.home.presence.list(this.self.project, ...projects).filter(({ id }) => id !== this.self.id);
  }

  /** What others call the sender. */
  name(): string {
    const { self } = this;
    return self.name ?? nameOf({ ...self, hasNamesake: hasNamesakeAmong(this.peers(), self) });
  }

  /** Turns an address into a single target, or throws. With `isReply`, the session that is named need not be running. */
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

  /**
   * Sends one message, or one to each session of a broadcast. A message to somebody whose question is open is sent as a
   * note or a reply to that question.
   */
  async send(address: string, draft: Draft): Promise<Sent[]> {
    const { self, correspondence } = this;
    const directory = this.#directory(address);
    const everyone = resolveBroadcast(this.#parse(address), directory);
    if (everyone) return this.#postToEach(everyone, draft);
    if (draft.notBefore && this.options.address && (address === "" || this.#isSelf(address, directory))) {
      const target = {
        project: self.project,
        to: self.name && !isUser(self.name) ? self.name : shortId(self.id),
        readers: [],
        isSelf: true,
      };
      return [await this.#post(target, draft, { "reply-to": undefined })];
    }
    const questions = this.#readerId && !draft.isTyped && !draft.notBefore ? correspondence.openQuestions() : [];
    const target = questions.length > 0 ? this.#resolveIfKnown(address, directory) : undefined;
    const question = questionBehind(questions, address, target);
    return [
      await (question
        ? this.answer(question, draft, { interim: this.options.hasRuns ? "yes" : undefined })
        : this.#post(target ?? this.resolve(address, false, directory), draft)),
    ];
  }

  /** Asks another machine for its running sessions. The machine's name may end with a colon. */
  async visit(name: string): ReturnType<Courier["machines"]["visit"]> {
    const machine = name.replace(/:$/, "");
    if (!this.home.settings.machines.includes(machine)) throw notAMachine(machine);
    return this.courier.machines.visit(machine);
  }

  ask(target: Target, draft: Draft, replyTo = this.options.address, fields?: Partial<JournalEntry>): Promise<Sent> {
    const { readers } = target;
    const entry = {
      owner: this.self.owner,
      hadReader: readers.some(({ fetches }) => !fetches) && !draft.notBefore,
      reader: readers.length === 1 && !target.isPool ? readers[0]?.name : undefined,
      ...fields,
    };
    return this.#post(target, draft, { expects: "reply", "reply-to": replyTo }, entry);
  }

  /** Replies to a received message. `id` names that message, and `to` narrows the search to the messages of one sender. */
  async reply(draft: Draft, id?: string, to?: string): Promise<Sent> {
    // A command in an agent's shell finds the agent's mail, wherever the shell has gone.
    const { project, pool } = this.options.actsFor ?? this.self;
    const isForUser = !this.#readerId && this.options.kind !== "agent";
    const projects = [project, pool ?? [], isForUser ? this.home.userDir : []].flat();
    const from = to ? { address: to, target: this.#resolveIfKnown(to) } : undefined;
    const inProject = (mail: Mail): mail is StoredMail => !!mail.stored && projects.includes(mail.project);
    const received = this.#readerId ? this.correspondence.received() : undefined;
    // A reader is told to answer a dropped file by the file's name, a tilde and the last four digits of the delivery id. So
    // we also search for the name without that suffix.
    const search = (called: string): StoredMail[] =>
      [...new Set([called, called.replace(/~\d{4}$/, "")])]
        .flatMap((each) => this.home.ledger.find(each))
        .filter(inProject);
    const places = { spools: projects.map(spoolOf), claims: this.options.claims?.() ?? [] };
    return this.answer(chooseOriginal(received, search, places, { id, from }), draft);
  }

  async answer(
    original: Original & Partial<Pick<Mail, "state" | "replies">>,
    draft: Draft,
    more: Headers = {},
  ): Promise<Sent> {
    const { guard } = this;
    // A script has had no delivery to take a hop count from, so it takes the count from the message that it answers.
    if (!this.#readerId)
      guard.received({ hops: Number.parseFloat(original.headers.hops ?? "") || 0, worked: false }, false);
    // The loop guard lets the first answer to a question pass, and so also the first note.
    const isFirst = original.state === "stored" && !(more.interim && original.replies?.length);
    const hopCount = isQuestion(original) && isFirst ? guard.nextForAnswer() : guard.next();
    const entry = { answers: original.stored && keyOf(original.stored), session: this.#readerId };
    return this.#post(
      replyTarget(original, this.#wayBackFor(original)),
      draft,
      { ...this.#replyHeaders(original), ...more },
      entry,
      hopCount,
    );
  }

  /**
   * Tells the sender of a question that no reply will come. `text` is the cause, or the agent's closing words. An outcome
   * that may not go to the question's `reply-to` address is kept with the project's discarded mail, where `log` and
   * `show` find it.
   */
  async sendOutcome(
    question: Original,
    outcome: Outcome,
    text: string,
    { isFromRun = false, isClosingWords, notesWereAnswer, isLow, isTyped, onBehalfOf, from }: OutcomeOptions = {},
  ): Promise<void> {
    const allowed = isTyped
      ? replyTarget(question, this.#wayBackFor(question))
      : endingTarget(this.home, question, this.#wayBackFor(question), isFromRun);
    const target = allowed ?? { project: question.project, readers: [], isDiscarded: true };
    const draft = {
      message: text,
      subject: isClosingWords ? "Its closing words; it sent no reply" : notesWereAnswer ? "No more" : "No answer",
      low: isLow,
      isTyped,
    };
    const headers = {
      outcome,
      ...this.#replyHeaders(question),
      ...(from && (isUser(from) ? { sender: "script", from: "pi-inbox" } : { from })),
      ...(notesWereAnswer && { interim: "final" }),
      ...(!isClosingWords && { "reply-to": undefined }),
    };
    const entry = { answers: question.stored && keyOf(question.stored), ...(onBehalfOf && { session: onBehalfOf }) };
    await this.#post(target, draft, headers, entry, this.guard.nextForAnswer());
    if (!allowed && isFromRun)
      throw new Error("only an agent's reply may make an inbox or reach another machine; pi-inbox show has the ending");
  }

  #isSelf(text: string, { peers }: Directory): boolean {
    return !!this.options.address && answersTo(this.self, text) && !peers.some((peer) => answersTo(peer, text));
  }

  #parse(address: string): ReturnType<typeof parseAddress> {
    return parseAddress(address, this.home.settings.machines);
  }

  #directory(address: string): Directory {
    const { home } = this;
    const { project } = this.self;
    const { cwd = project } = this.options;
    const addressed = [address, parseAddress(address).path ?? []]
      .flat()
      .flatMap((path) => folderOf(path, { cwd, project }) ?? []);
    const recentlyNamed: Directory["recentlyNamed"] = (name) => home.presence.recentlyNamed(name);
    const team = teamAround(home, cwd) ?? teamAround(home, project);
    const peers = this.peers(...addressed, ...(team?.roots ?? []));
    return { cwd, project, peers, team, actsFor: this.options.actsFor?.id, userDir: home.userDir, recentlyNamed };
  }

  #resolveIfKnown(address: string, directory?: Directory): Target | undefined {
    try {
      return this.resolve(address, false, directory);
    } catch (error) {
      if (error instanceof AddressError) return undefined;
      throw error;
    }
  }

  /** Returns the function that resolves the `reply-to` address of this message. */
  #wayBackFor({ project, id }: Original): (address: string) => Target {
    return (address) => {
      const parsed = this.#parse(address);
      const { path = "", session: to = "" } = parsed;
      const hasGone = isAbsolute(path) && !folderAt(path) && !isPrivate(this.home, path);
      // An answer is never too late, so the ledger keeps it even if the asker's folder has been deleted.
      if (hasGone && (scriptDeadline(to) > 0 || this.home.ledger.sentTo(project, id)))
        return { project: path, to, readers: [], hasGone };
      return resolveAddress(parsed, this.#directory(address), true);
    };
  }

  #replyHeaders(original: Original): Headers {
    // The subject of an outcome is a fixed phrase, which would not tell the reader which message is meant.
    const { outcome, subject } = original.headers;
    const about = (outcome ? undefined : subject) ?? firstWordsOf(this.home, original);
    return { "in-reply-to": original.id, about: about && clip(about, ABOUT_LENGTH) };
  }

  /** If only some copies fail, the error says who has the message, so that the sender does not repeat it to everybody. */
  async #postToEach(targets: Target[], draft: Draft): Promise<Sent[]> {
    const results = await Promise.allSettled(targets.map((target) => this.#post(target, draft)));
    const sent = results.flatMap((result) => (result.status === "fulfilled" ? result.value : []));
    const failure = results.find((result) => result.status === "rejected");
    if (!failure) return sent;
    if (sent.length === 0) throw failure.reason;
    const reached = sent.flatMap(({ target }) => target.readers.slice(0, 1).map(nameOf)).join(", ");
    throw new Error(`Only these sessions got the message: ${reached}. For the others: ${errorText(failure.reason)}`);
  }

  async #post(
    target: Target,
    draft: Draft,
    more: Headers = {},
    entry: Partial<JournalEntry> = {},
    counted?: HopCount,
  ): Promise<Sent> {
    const { home, self, guard } = this;
    const { kind, address, cwd } = this.options;
    const { to, isUser } = target;
    // An outcome that one of the person's commands has caused was not written by the person, so it is sent as a script's.
    const isAutomatic = !!more.outcome && kind === "person" && !draft.isTyped;
    const sender = draft.isTyped ? "person" : isAutomatic ? "script" : kind;
    const name = isAutomatic ? "pi-inbox" : this.name();
    const hopCount = sender === "person" ? { hops: 0, worked: false } : (counted ?? guard.next());
    // The loop guard never holds a message to the person, however long the exchange has been.
    const hops = isUser ? Math.min(hopCount.hops, guard.maxHops) : hopCount.hops;
    const isPersonAnswering = draft.isTyped && more["in-reply-to"] !== undefined;
    const given: Headers = {
      ...headersOf(draft, home.clock.date()),
      ...(target.isPool && { batch: "alone", "not-for": shortId((this.options.actsFor ?? self).id) }),
      sender,
      to,
      from: isPersonAnswering ? USER : clip(name, 100),
      "reply-to": address && !isPersonAnswering ? address : sender === "person" ? home.userDir : undefined,
      worked: hopCount.worked ? "yes" : undefined,
      hops: hops > 0 ? String(hops) : undefined,
      ...more,
    };
    const headers = sender === "person" ? given : withoutUser(given);
    guard.admit({ ...hopCount, hops });
    const body = bodyOf(draft, cwd ?? self.project, target);
    const fields = { session: self.id, ...entry };
    const sent = await dispatch(this.courier, { target, headers, body, fields, draft });
    const isHeld = hops > guard.maxHops;
    const held = `Held for the user: this exchange has passed ${guard.maxHops} hops (maxHops). Send no more.`;
    return { ...sent, isHeld, status: isHeld ? held : sent.status };
  }
}
