// Ends the questions that nobody else will. A receiver that has died can send nothing, so the asker writes the outcome itself.

import type { Clock } from "../delivery/clock.ts";
import { endingsOf } from "../ledger/fold.ts";
import { beatOf } from "../ledger/leases.ts";
import type { PeerRecord } from "../ledger/presence.ts";
import { readersAt } from "../ledger/presence.ts";
import { bringUpToDate } from "../ledger/standing.ts";
import { isPool } from "../ledger/team.ts";
import { parseAddress, sessionPart } from "../message/address.ts";
import { timeOf } from "../message/headers.ts";
import { shortMessageId } from "../message/id.ts";
import { scriptDeadline } from "../message/names.ts";
import { causeOf } from "../message/text.ts";
import { isSameProcess, lifeOf } from "../store/owner.ts";
import type { Asked } from "./correspondence.ts";
import { addresseeOf } from "./correspondence.ts";
import type { Outbox } from "./outbox.ts";
import { replyAddressOf } from "./routes.ts";
import { setAside } from "./set-aside.ts";

const WATCH_MS = 1000;
/** A session that is being restarted is back within this time. */
const RESTART_MS = 5000;
const WAS_READ = "It had read the question, which no longer waits.";
const LEFT_USER =
  "The question was taken off the user's list unread, because your session had ended. Ask again if you need to.";

/**
 * The reason why no answer will come, if things stay as they are. With `isCertain`, the cause is permanent, so the
 * question is ended without waiting for a restart.
 */
interface Suspicion {
  cause: string;
  isCertain?: boolean;
  /** The news is not worth a run of its own. */
  isLow?: boolean;
}

/** What the asker has seen of one question. */
interface Watched {
  suspectSince?: number;
  /** A session that could take the question has been running at some time since the question was sent. */
  hadReader?: boolean;
  /** A session of another side, such as a container, has been running in the project to which the question was sent. */
  isShared?: boolean;
  isGivenUp?: boolean;
}

export class Abandoned {
  readonly #outbox: Outbox;
  readonly #clock: Clock;
  readonly #hasAnswerWaiting: (id: string) => boolean;
  readonly #awaited: () => Asked[];
  readonly #watched = new WeakMap<Asked, Watched>();
  #isWatching = false;
  /**
   * No question is ended on a mere suspicion before this time. After the machine has slept, a live session's lease looks
   * expired until that session next renews it.
   */
  #graceUntil = 0;

  /**
   * `hasAnswerWaiting` looks for an answer in the asker's inbox. We cannot read another side's journal, so only the inbox
   * shows a reply from there. `awaited` returns the asker's open questions as they are now.
   */
  constructor(
    outbox: Outbox,
    clock: Clock,
    hasAnswerWaiting = (_id: string): boolean => false,
    awaited = (): Asked[] => outbox.correspondence.awaited(),
  ) {
    this.#awaited = awaited;
    this.#outbox = outbox;
    this.#clock = clock;
    this.#hasAnswerWaiting = hasAnswerWaiting;
  }

  /** Looks after our open questions for as long as there are any. */
  watch(): void {
    if (this.#isWatching) return;
    this.#isWatching = true;
    const since = this.#clock.date();
    this.#clock.after(WATCH_MS, async () => {
      const { home } = this.#outbox;
      if (this.#clock.date() - since > RESTART_MS) this.#graceUntil = this.#clock.now() + beatOf(home.settings);
      const hasOpen = await this.checkNow().catch((error) => {
        home.report(`Cannot look after open questions (${causeOf(error)}). It will be retried.`);
        return true;
      });
      this.#isWatching = false;
      if (hasOpen) this.watch();
    });
  }

  /** Looks at each open question once, and resolves to whether there are any. */
  async checkNow(): Promise<boolean> {
    const outbox = this.#outbox;
    // Another window on this session looks after its own questions. The far side looks after questions to another machine.
    const isOurs = ({ sent: { owner } }: Asked): boolean =>
      !owner || isSameProcess(owner, outbox.self.owner) || lifeOf(owner) === "dead";
    const open = this.#awaited().filter(isOurs);
    const near = open.filter((question) => !question.sent.machine || endingsOf(question).length > 0);
    for (const question of near.filter(({ headers }) => headers.origin))
      outbox.courier.collectFor(parseAddress(replyAddressOf(question)).path ?? "", question.project);
    await bringUpToDate(
      outbox.home,
      near.flatMap((question) => [question, ...question.replies]),
    );
    const running = near.length > 0 ? outbox.peers(...near.map(({ project }) => project)) : [];
    await Promise.all(near.map((question) => this.#check(question, running)));
    return open.length > 0;
  }

  async #check(question: Asked, running: PeerRecord[]): Promise<void> {
    const outbox = this.#outbox;
    const now = this.#clock.now();
    const watched = this.#watched.get(question) ?? { hadReader: question.sent.hadReader };
    this.#watched.set(question, watched);
    const replyCount = question.replies.length;
    const suspicion = watched.isGivenUp ? undefined : this.#suspicion(question, watched, running);
    watched.suspectSince = suspicion && (watched.suspectSince ?? now);
    if (!suspicion) return;
    const { cause, isCertain, isLow } = suspicion;
    if (!isCertain && (now - (watched.suspectSince ?? now) < RESTART_MS || now < this.#graceUntil)) return;
    // The receiver may have answered just before it died.
    if (!this.#awaited().includes(question) || question.replies.length > replyCount) return;
    watched.suspectSince = undefined;
    const { session: onBehalfOf, reader: from = addresseeOf(question) } = question.stored ?? {};
    await outbox.sendOutcome(question, "failed", cause, { onBehalfOf, from, isLow }).catch((error) => {
      watched.isGivenUp = true;
      outbox.home.report(`Cannot end question ${question.id} (${causeOf(error)}). ${cause} Ask again if you need to.`);
    });
  }

  #suspicion(question: Asked, watched: Watched, running: PeerRecord[]): Suspicion | undefined {
    const { id, project, headers, stored, state } = question;
    const replies = endingsOf(question);
    const date = this.#clock.date();
    watched.isShared ||= running.some((peer) => peer.project === project && peer.questions);
    if (replies.length > 0) {
      const isLost = replies.every((reply) => reply.state === "gone");
      return isLost ? { cause: "Its answer was deleted before it was read. Ask again if you need to." } : undefined;
    }
    if (this.#hasAnswerWaiting(id)) return undefined;
    if (stored?.session) {
      const { owner, session, reader = "The receiver" } = stored;
      if (owner && lifeOf(owner) === "dead")
        return { cause: `${reader} died before it answered. ${WAS_READ}`, isCertain: true };
      const windows = running.filter((peer) => peer.id === session);
      if (windows.length > 0 && windows.every(({ cause }) => cause === "helper died"))
        return { cause: `The mailbox of ${reader} died before it answered. ${WAS_READ}` };
      const hasLeft = owner && !running.some((peer) => peer.id === session);
      return hasLeft ? { cause: `${reader} left the conversation before it answered. ${WAS_READ}` } : undefined;
    }
    // The asker sets an expired question aside itself, because no session may be running in that project to do so.
    if (state === "waiting" && date >= (timeOf(headers.expires, question.at) ?? Infinity))
      return void setAside(this.#outbox, project, question, "expired");
    // The person's list drops a question whose asker is not running, and that asker has now been resumed.
    if (state === "cancelled" && project === this.#outbox.home.userDir)
      return { cause: LEFT_USER, isCertain: true, isLow: true };
    if (question.ended) {
      const cause = `The question was ${state === "gone" ? "deleted" : state} before it was read, and no longer waits.`;
      return { cause, isCertain: state === "gone" };
    }
    if (running.some(({ questions }) => questions?.includes(id))) return undefined;
    if (stored && watched.isShared && watched.hadReader)
      return { cause: `${addresseeOf(question)} has stopped, or can no longer be seen. ${WAS_READ}` };
    // A task in a pool belongs to no session yet, so the end of a session does not end the task.
    if (isPool(this.#outbox.home, project)) return undefined;
    const readers = readersAt(project, headers.to, running);
    watched.hadReader ||=
      readers.some(({ fetches }) => !fetches) && date >= (timeOf(headers["not-before"], question.at) ?? 0);
    if (readers.length > 0 || !watched.hadReader) return undefined;
    const isScript = scriptDeadline(sessionPart(headers["reply-to"])) > 0;
    const later = isScript ? `pi-inbox wait ${shortMessageId(id)} collects its answer` : "its answer will come as mail";
    const fate = stored ? WAS_READ : `The question still waits, and ${later}.`;
    return { cause: `${headers.to ?? "The receiver"} has quit or died. ${fate}` };
  }
}
