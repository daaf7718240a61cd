// Ends the questions that nobody else will. A receiver that has died can send nothing, so the asker writes the outcome itself.
import type { Clock } from "../delivery/clock.ts";
import { inboxOf } from "../inbox/folder.ts";
import type { Inbox } from "../inbox/source.ts";
import type { Home } from "../ledger/home.ts";
import { beatOf } from "../ledger/leases.ts";
import { type Identity, type PeerRecord, readersAt } from "../ledger/presence.ts";
import { locate } from "../ledger/state.ts";
import { parseAddress } from "../message/address.ts";
import { timeOf } from "../message/headers.ts";
import { causeOf } from "../message/text.ts";
import { isSameProcess, lifeOf } from "../store/owner.ts";
import { Spool } from "../store/spool.ts";
import { type Asked, type Correspondence, keyOf } from "./correspondence.ts";
import type { Courier } from "./courier.ts";
import type { Outbox } from "./outbox.ts";
import { replyAddressOf } from "./routes.ts";
import { setAside } from "./set-aside.ts";

export interface Parts {
  home: Home;
  self: Identity;
  outbox: Outbox;
  correspondence: Correspondence;
  clock: Clock;
  courier: Courier;
  /** A session's own. */
  inbox?: Inbox;
  peers(...projects: string[]): PeerRecord[];
  report(problem: string): void;
}

const WATCH_MS = 1000;
/** A session that is being restarted is back within this, and so is an inbox that git has stashed for a moment. */
const RESTART_MS = 5000;
const WAS_READ = "It had read the question, which no longer waits.";

export class Abandoned {
  readonly #parts: Parts;
  /** Since when each question has looked abandoned. */
  readonly #since = new Map<string, number>();
  /** The questions for which a session from elsewhere has been running. */
  readonly #shared = new Set<string>();
  #isWatching = false;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  /** Looks after our open questions for as long as there are any. */
  watch(): void {
    const { clock, correspondence, self, peers } = this.#parts;
    if (this.#isWatching) return;
    this.#isWatching = true;
    clock.after(WATCH_MS, () => {
      this.#isWatching = false;
      // Another window on this session looks after its own.
      const open = correspondence
        .awaited()
        .filter(({ asker }) => !asker || isSameProcess(asker, self.owner) || lifeOf(asker) === "dead");
      // The far side looks after those on another machine.
      const near = open.filter(({ machine, answer }) => !machine || answer);
      const running = near.length > 0 ? peers(...near.map(({ project }) => project)) : [];
      for (const question of near) this.#check(question, running);
      if (open.length > 0) this.watch();
      else for (const known of [this.#since, this.#shared]) known.clear();
    });
  }

  #check(question: Asked, running: PeerRecord[]): void {
    const { clock, correspondence, outbox, report, courier, home } = this.#parts;
    const { id, stored, answer, project } = question;
    if (question.headers.origin) courier.collectFor(parseAddress(replyAddressOf(question)).path ?? "", project);
    if (running.some((peer) => peer.project === project && peer.questions)) this.#shared.add(id);
    const hasDied = !answer && stored?.owner && lifeOf(stored.owner) === "dead";
    const cause = hasDied
      ? `${stored.reader ?? "The receiver"} died before it answered. ${WAS_READ}`
      : this.#suspicion(question, running);
    if (!cause) return void this.#since.delete(id);
    const since = this.#since.get(id) ?? clock.now();
    this.#since.set(id, since);
    // After a sleep of the machine, a lease looks lapsed until its next beat.
    if (!hasDied && clock.now() - since < RESTART_MS + (this.#shared.has(id) ? beatOf(home.settings) : 0)) return;
    // The receiver may have answered with its last breath.
    if (!correspondence.awaited().includes(question) || question.answer !== answer) return;
    this.#since.delete(id);
    outbox
      .sendOutcome({ ...question, key: stored && keyOf(stored) }, "failed", cause, {
        onBehalfOf: stored?.session,
        from: stored?.reader ?? question.addressee,
      })
      .catch((error) => {
        question.hasArrived = true;
        report(`Cannot end question ${id} (${causeOf(error)}). ${cause} Ask again if you need to.`);
      });
  }

  /** Why no answer will come, if things stay as they are. */
  #suspicion(question: Asked, running: PeerRecord[]): string | undefined {
    const { home, inbox } = this.#parts;
    const { id, project, name, headers, stored, answer } = question;
    if (answer) {
      const isGone = locate(home, answer.project, answer.name).state === "gone";
      return isGone ? "Its answer was deleted before it was read. Ask again if you need to." : undefined;
    }
    // Another side's journal is not ours, so only the answer itself shows that it has replied.
    if (inbox?.listing.mail.some(({ message }) => message?.headers["in-reply-to"] === id)) return undefined;
    if (stored) {
      const hasLeft = stored.owner && !running.some(({ id }) => id === stored.session);
      return hasLeft
        ? `${stored.reader ?? "The receiver"} left the conversation before it answered. ${WAS_READ}`
        : undefined;
    }
    const { state } = locate(home, project, name);
    // With nobody running there, nobody else would see to it.
    if (state === "waiting" && Date.now() >= (timeOf(headers.expires, question.at) ?? Infinity))
      return void setAside(this.#parts, new Spool(inboxOf(project)), question, "expired");
    if (state === "gone" || state === "discarded")
      return `The question was ${state === "gone" ? "deleted" : state} before it was read, and no longer waits.`;
    if (running.some(({ questions }) => questions?.includes(id))) return undefined;
    if (state === "stored" && this.#shared.has(id) && question.hadReader)
      return `${question.addressee} has stopped, or can no longer be seen. ${WAS_READ}`;
    const readers = readersAt(project, headers.to, running);
    const isDue = Date.now() >= (timeOf(headers["not-before"], question.at) ?? 0);
    question.hadReader ||= readers.some(({ fetches }) => !fetches) && isDue;
    if (readers.length > 0 || !question.hadReader) return undefined;
    const fate = state === "stored" ? WAS_READ : "The question still waits, and its answer will come as mail.";
    return `${headers.to ?? "The receiver"} has quit or died. ${fate}`;
  }
}
