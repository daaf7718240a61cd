// Takes mail to other machines, and brings back the replies that wait in trays, there or in a container's project.

import { hostname } from "node:os";
import type { Clock } from "../delivery/clock.ts";
import { clockUntil } from "../delivery/clock.ts";
import { Tray } from "../inbox/tray.ts";
import { compose } from "../inbox/write.ts";
import type { JournalEntry } from "../ledger/entry.ts";
import { isUnread } from "../ledger/fold.ts";
import type { Home } from "../ledger/home.ts";
import { fieldsOf, listOf } from "../ledger/untrusted.ts";
import { parseAddress, sessionPart } from "../message/address.ts";
import type { Headers } from "../message/headers.ts";
import { fileNameOf, isMessageId, newMessageId } from "../message/id.ts";
import { isQuestion } from "../message/message.ts";
import { scriptDeadline } from "../message/names.ts";
import { causeOf } from "../message/text.ts";
import { statOf } from "../store/door.ts";
import { digest } from "../store/files.ts";
import { isSameProcess, lifeOf, thisProcess } from "../store/owner.ts";
import { flushed } from "../store/platform/flush.ts";
import type { Target } from "./address.ts";
import { describeFailure, Machines, PATIENCE_MS } from "./machines.ts";
import { BY_SSH, type FarNews, newsFrom } from "./protocol.ts";
import { acceptReply } from "./replies.ts";
import type { Route, Ticket } from "./routes.ts";
import { FOLLOWED_MS, Routes } from "./routes.ts";
import { Refusal, type SshLink } from "./ssh.ts";

export interface FarMessage {
  /** The target, as the other machine has resolved it. */
  target: Target;
  headers: Headers;
  body: Buffer;
  fields: Partial<JournalEntry>;
}

/**
 * For this long after a send, we stay connected for the message's replies. If the send failed, sending the same message
 * again within this time counts as a repeat, and the message is stored only once.
 */
const WHILE_MS = 15 * 60_000;
const POSTS = 3;
/** A round of collecting takes this many replies from one tray, so that the agent never stalls for long. */
const REPLIES_AT_ONCE = 20;
const PENDING = ["waiting", "held", "claimed"];
const ENDINGS = ["stored", "cancelled", "replaced", "discarded", "expired", "gone"] as const;

/** The error for a far side that has sent more replies than we take. The user has already been told of the refusal. */
class Excess extends Refusal {}

const isAttended = ({ owner }: Ticket): boolean => !!owner && lifeOf(owner) === "alive";
const wantsReplies = ({ entry }: Ticket): boolean => !!entry.headers["reply-to"];

/** A digest of the message, by which a retry is recognised. */
function digestOf({ headers, body }: FarMessage): string {
  const { "reply-to": _, hops: _hops, worked: _worked, "not-before": _due, expires: _expires, ...lasting } = headers;
  return digest(JSON.stringify([lasting, body.toString()]));
}

export class Courier {
  readonly machines: Machines;
  readonly home: Home;
  readonly routes: Routes;
  readonly #signal: AbortSignal;
  readonly #clock: Clock;
  /** The latest news of each message, by its id. `#failures` says for each machine why we have heard nothing since. */
  readonly #news = new Map<string, FarNews>();
  readonly #failures = new Map<string, string>();
  readonly #followed = new Set<string>();

  constructor(home: Home, signal: AbortSignal) {
    this.home = home;
    this.routes = new Routes(home);
    this.machines = new Machines(home.clock, signal);
    this.#signal = signal;
    this.#clock = clockUntil(signal, home.report, home.clock);
  }

  newsOf(id: string, machine = ""): Partial<FarNews> & { failure?: string } {
    return { ...this.#news.get(id), failure: this.#failures.get(machine) };
  }

  /**
   * Sends a message to another machine, and resolves once that machine has the message. The message's id is made here and
   * kept on disk, so that any retry is harmless.
   */
  async post(outgoing: FarMessage, deadline: number): Promise<{ id: string; route: Route; isRepeat: boolean }> {
    const { routes } = this;
    const { userDir, ledger } = this.home;
    const { machine = "", project } = outgoing.target;
    const { "reply-to": replyTo, ...headers } = outgoing.headers;
    const route = routes.between(parseAddress(replyTo).path ?? userDir, project, machine);
    const messageDigest = digestOf(outgoing);
    const tickets = routes.tickets(route);
    const isLeft = (ticket: Ticket): boolean => ticket.isAdopted || !isAttended(ticket);
    const earlier = tickets.find(
      (ticket) => ticket.print === messageDigest && this.#ageOf(ticket) < WHILE_MS && isLeft(ticket),
    );
    for (const old of tickets)
      if (this.#ageOf(old) > (wantsReplies(old) ? FOLLOWED_MS : WHILE_MS)) routes.close(route, old.entry.id);

    const id = earlier?.entry.id ?? newMessageId(this.#clock.date()).id;
    const message = { id, name: fileNameOf(id), headers: { ...outgoing.headers, origin: `${BY_SSH} ${route.key}` } };
    const entry = ledger.entryOf("sent", `${machine}:${project}`, message, { ...outgoing.fields, machine });
    const isScripts = scriptDeadline(sessionPart(replyTo)) > 0;
    const ticket: Ticket = {
      entry,
      print: messageDigest,
      owner: thisProcess(),
      isPrivate: isScripts && !entry.standIn && !entry.isDetached,
    };
    routes.save(route, ticket);
    const far = { id, host: hostname(), headers, wantsReplies: !!replyTo, body: outgoing.body.toString("base64") };
    for (let attempt = 1; ; attempt++) {
      try {
        const { isRepeat } = await this.machines.use(machine, (link) =>
          link.request({ op: "post", project, key: route.key, ...far }, this.#patienceOf(deadline)),
        );
        // A script's ticket keeps the digest, so that a script that gave up waiting can ask the same again and resume its
        // wait.
        this.#confirm(
          route,
          { ...ticket, print: isScripts ? messageDigest : undefined },
          compose(entry.headers, outgoing.body, id).bytes,
        );
        void this.#follow(route);
        return { id, route, isRepeat: !!earlier && isRepeat === true };
      } catch (error) {
        if (!(error instanceof Refusal) && attempt < POSTS && this.#clock.now() < deadline) continue;
        const isRefused = error instanceof Refusal && attempt === 1 && !earlier;
        if (isRefused) routes.close(route, id);
        else routes.save(route, { ...ticket, owner: undefined });
        const doubt = "It may have arrived. Repeat it within 15 minutes, and it is stored only once.";
        throw new Error(`${isRefused ? "Nothing was sent." : doubt} ${describeFailure(machine, error)}`);
      }
    }
  }

  /** Notes that a script no longer waits for this question's answer. */
  leave(route: Route, id: string): void {
    const ticket = this.#ticketOf(route, id);
    const { routes } = this;
    if (ticket) routes.save(route, { ...ticket, entry: { ...ticket.entry, at: this.#clock.date() }, owner: undefined });
  }

  /** Notes that a script has come back to wait for this question's answer, and starts collecting replies again. */
  async resume(route: Route, id: string, deadline: number): Promise<void> {
    const ticket = this.#ticketOf(route, id);
    if (ticket && !isAttended(ticket)) this.routes.save(route, { ...ticket, owner: thisProcess() });
    await this.refresh(route, [id], Math.max(deadline, this.#clock.now() + PATIENCE_MS));
    if (this.#isListed(route)) void this.#follow(route);
  }

  async cancel(route: Route, id: string, isSilent: boolean): Promise<boolean> {
    const { machine = "", project, key } = route;
    if (!this.#isListed(route)) throw new Error(this.#failures.get(machine));
    const { isCancelled } = await this.machines
      .use(machine, (link) => link.request({ op: "cancel", project, key, id, isSilent }, PATIENCE_MS))
      .catch((error) => Promise.reject(new Error(`It may still wait. ${describeFailure(machine, error)}`)));
    if (isCancelled === true && isSilent) this.routes.close(route, id);
    return isCancelled === true;
  }

  /**
   * Moves the replies for the project `home` from the trays on this machine into that project's inbox. With `from`, only
   * the trays in the project `from` are read.
   */
  collectFor(home: string, from?: string): void {
    // Most projects have never had a tray, so we check for that before we read any routes.
    if (from && !statOf(Tray.rootOf(from))) return;
    for (const route of this.routes.to(home, from).filter(({ machine }) => !machine)) {
      const report = (error: unknown): void =>
        this.home.report(`Cannot collect the replies in ${route.project} (${causeOf(error)}). They wait there.`);
      try {
        const tray = new Tray(route.project, route.key);
        const ids = tray.ids(REPLIES_AT_ONCE);
        for (const id of ids) {
          const file = tray.read(id);
          if (file && acceptReply(this.home, this.routes, route, id, file).refusal) tray.setAside(id);
        }
        // The tray keeps its copies until ours are safe on the disk. A reply that is collected twice is stored once.
        const clear = (): void => {
          for (const id of ids) tray.remove(id);
          if (ids.length === REPLIES_AT_ONCE) this.#clock.after(1, () => this.collectFor(home, route.project));
        };
        if (ids.length > 0) flushed().then(clear).catch(report);
      } catch (error) {
        report(error);
      }
    }
  }

  /** Takes over those tickets of the project `home` that want replies, and that no live process looks after. */
  adoptFor(home: string): void {
    const { routes } = this;
    for (const route of routes.to(home).filter((route) => route.machine && this.#isListed(route))) {
      for (const ticket of routes.tickets(route))
        if (wantsReplies(ticket) && !ticket.isPrivate && !isAttended(ticket))
          routes.save(route, { ...ticket, owner: thisProcess(), isAdopted: true });
      void this.#follow(route);
    }
  }

  /**
   * Asks the route's machine once what has become of these messages, and collects their replies. This method never
   * throws, and `newsOf` reports any failure.
   */
  async refresh(route: Route, ids: string[], deadline: number): Promise<void> {
    const { machine = "" } = route;
    if (!this.#isListed(route)) return;
    await this.machines
      .use(machine, (link) => this.#collect(link, route, ids, deadline))
      .catch((error) => this.#failures.set(machine, describeFailure(machine, error)));
  }

  #isListed({ machine = "" }: Route): boolean {
    const isListed = this.home.settings.machines.includes(machine);
    if (!isListed) this.#failures.set(machine, `${machine} is no longer in the "machines" setting.`);
    return isListed;
  }

  #ticketOf(route: Route, id: string): Ticket | undefined {
    return this.routes.tickets(route).find(({ entry }) => entry.id === id);
  }

  /** Keeps a connection for as long as this process has tickets on the route. */
  async #follow(route: Route): Promise<void> {
    const clock = this.#clock;
    const signal = this.#signal;
    const { report } = this.home;
    const { machine = "", key } = route;
    const sleep = (ms: number): Promise<void> => new Promise((resolve) => clock.after(ms, resolve));
    const isOurs = (ticket: Ticket): boolean => wantsReplies(ticket) && !!ticket.owner && isSameProcess(ticket.owner);
    const ours = (): Ticket[] => (signal.aborted ? [] : this.routes.tickets(route).filter(isOurs));
    let failures = 0;
    const poll = async (link: SshLink): Promise<void> => {
      for (let tickets = ours(); tickets.length > 0; tickets = ours()) {
        await this.#collect(
          link,
          route,
          tickets.map(({ entry }) => entry.id),
        );
        failures = 0;
        if (ours().length > 0)
          await sleep(Math.max(50, Math.min(2000, ...tickets.map((each) => this.#ageOf(each) / 20))));
      }
    };
    if (this.#followed.has(key)) return;
    for (this.#followed.add(key); ours().length > 0; ) {
      await this.machines.use(machine, poll).catch((error) => {
        this.#failures.set(machine, describeFailure(machine, error));
        if (++failures === 5 && !(error instanceof Excess))
          report(`${machine} cannot be reached. Replies wait there, and come once it is back.`);
        return sleep(Math.min(30_000, 250 * 2 ** failures));
      });
    }
    this.#followed.delete(key);
  }

  /**
   * Gets the news of these messages, and collects their replies. With no `deadline`, the requests run in the background.
   * A reply is acknowledged only once it is in our inbox.
   */
  async #collect(link: SshLink, route: Route, ids: string[], deadline?: number): Promise<void> {
    const { routes } = this;
    const { project, key, machine = "" } = route;
    for (let ack: string | undefined, count = 0; count < REPLIES_AT_ONCE; count++) {
      const answer = await link.request(
        { op: "collect", project, key, ids, ack },
        this.#patienceOf(deadline),
        !!deadline,
      );
      this.#failures.delete(machine);
      const newsById = new Map(listOf(answer.news).map((each) => [newsFrom(each).id, each]));
      for (const id of ids) if (newsById.has(id)) this.#heard(route, newsFrom(newsById.get(id)));
      const { id, file } = fieldsOf(answer.reply);
      if (!isMessageId(id) || typeof file !== "string" || id === ack) break;
      const accepted = acceptReply(this.home, routes, route, id, Buffer.from(file, "base64"));
      const { original, outcome = "finished", isInterim, refusal } = accepted;
      if (refusal) {
        if (original) routes.close(route, original.id);
        const refused = { id, why: refusal };
        await link.request({ op: "collect", project, key, ids: [], refused }, this.#patienceOf(deadline), !!deadline);
        // Throwing makes the caller wait longer and longer between attempts, as after any failure.
        throw new Excess(`a reply from there was refused, because ${refusal}`);
      }
      await flushed();
      const mayYetBeAnswered = outcome !== "finished" && PENDING.includes(this.newsOf(original?.id ?? "").state ?? "");
      if (original && isQuestion(original) && !mayYetBeAnswered && !isInterim) routes.close(route, original.id);
      ack = id;
    }
    for (const ticket of routes.tickets(route).filter(({ entry }) => ids.includes(entry.id)))
      if (this.#ageOf(ticket) > (ticket.isConfirmed && isQuestion(ticket.entry) ? FOLLOWED_MS : WHILE_MS))
        routes.close(route, ticket.entry.id);
  }

  #ageOf({ entry }: Ticket): number {
    return this.#clock.date() - entry.at;
  }

  #patienceOf(deadline?: number): number {
    return deadline ? this.machines.leftUntil(deadline) : PATIENCE_MS;
  }

  #confirm(route: Route, ticket: Ticket, bytes?: Buffer): void {
    this.home.ledger.recordSent(ticket.entry, bytes);
    if (wantsReplies(ticket)) this.routes.save(route, { ...ticket, isConfirmed: true });
    else this.routes.close(route, ticket.entry.id);
  }

  #heard(route: Route, news: FarNews): void {
    const { ledger } = this.home;
    const { id, state } = news;
    const before = this.#news.get(id)?.state;
    // We record only the first ending of a message. A far side that reported a new ending each time could fill the journal.
    const isNew = before !== state;
    if (isNew && ENDINGS.some((ending) => ending === before)) return;
    this.#news.set(id, news);
    const ticket = isNew ? this.#ticketOf(route, id) : undefined;
    if (ticket?.isAdopted && !ticket.isConfirmed) this.#confirm(route, ticket);
    const event = isNew && ENDINGS.find((ending) => ending === state);
    const mail = event && ledger.find(id).find(({ sent }) => sent?.machine === route.machine);
    if (!mail || !isUnread(mail)) return;
    const reader = news.reader ? `${route.machine}:${news.reader}` : mail.sent?.reader;
    ledger.record([ledger.entryOf(event, mail.project, mail, { reader, machine: route.machine })]);
  }
}
