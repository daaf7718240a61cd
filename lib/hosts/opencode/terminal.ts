// The plugin in opencode's terminal, which headless runs do not load. The plugin reports on the conversation that is on the
// screen, and submits mail to it. `tui.ts` and `v2/tui.ts` connect this file to the API of each major version.
import { setTimeout as sleep } from "node:timers/promises";
import { deliveriesIn } from "../../message/envelope.ts";
import { causeOf } from "../../message/text.ts";
import type { RunEnd, SessionEvent } from "../../session/events.ts";
import { type Bridge, openBridge } from "../bridge.mjs";
import { Listener, OFF_SCREEN, OWN_PROCESS, type ServerEvent, type TerminalAnswer } from "./channel.ts";
import { type Screen, ShownConversation } from "./screen.ts";

/** What opencode's events say about a conversation. Whether a run has ended is read from the screen's state. */
export type News =
  | Extract<SessionEvent, { type: "run started" | "request ended" | "entered" | "refused" }>
  /** The run will end in this way, unless the model goes on. */
  | ({ type: "ending" } & Pick<RunEnd, "ending" | "cause">);

/** How often we poll the screen, since no event says that the screen shows something else. */
const LOOK_MS = 250;

export class Terminal {
  readonly #screen: Screen;
  readonly #shown: ShownConversation;
  readonly #bridge: Bridge;
  readonly #listener: Listener;
  readonly #timer: NodeJS.Timeout;
  /**
   * What we last told the session, for each kind of fact. We tell the session a fact again only when the fact has
   * changed.
   */
  readonly #told = new Map<string, string>();
  readonly #reported = new Set<string>();
  /** The prompts that the server has told us of, until they are stored. */
  readonly #announced = new Set<string>();
  /**
   * The ids of the deliveries that `/undo` has taken back. If such an id comes again in a prompt, the user has sent that
   * prompt.
   */
  readonly #undone = new Set<string>();
  readonly #news: [session: string, news: News][] = [];
  /** The text of the prompt that we have sent, until opencode has stored it. */
  #sent?: string;
  #isInRun = false;
  #ending?: Pick<RunEnd, "ending" | "cause">;
  #isClosed = false;

  constructor(screen: Screen) {
    this.#screen = screen;
    this.#shown = new ShownConversation(screen);
    const variables = { PI_INBOX_AGENT_PID: String(process.pid), PI_INBOX_OPENCODE: process.execPath };
    this.#bridge = openBridge("opencode", variables, (command) => {
      if (command.type === "notice") this.#toast(command.text);
      if (command.type === "submit") void this.#submit(command.delivery, command.text);
    });
    this.#listener = new Listener(
      (request, signal) => this.#answer(request, signal),
      (problem) => this.#report(problem),
    );
    this.#timer = setInterval(() => this.look(), LOOK_MS);
    this.lookSoon();
  }

  close(): Promise<void> {
    this.#isClosed = true;
    clearInterval(this.#timer);
    this.#listener.moveTo(undefined);
    return this.#bridge.close();
  }

  hear(session: string | undefined, news: News): void {
    if (session) this.#news.push([session, news]);
    this.lookSoon();
  }

  /**
   * Looks at the screen in the next tick. The screen's state gets an event in the same tick as we do, but may get it
   * after us.
   */
  lookSoon(): void {
    setTimeout(() => this.look());
  }

  /** Tells the session of whatever has changed. Returns whether the screen shows a conversation or the home screen. */
  look(): boolean {
    try {
      return !this.#isClosed && this.#look();
    } catch (error) {
      this.#report(`opencode ${this.#screen.version} is not as the mailbox expects (${causeOf(error)}). Mail waits.`);
      return false;
    }
  }

  #look(): boolean {
    const screen = this.#screen;
    const news = this.#news.splice(0);
    const { name, ...opened } = this.#shown.opened() ?? {};
    const { session = "", id } = this.#shown;
    this.#listener.moveTo(screen.hasOwnServer ? OWN_PROCESS : this.#shown.session);
    if (!("type" in opened)) return false;
    if (this.#told.get("id") !== id) {
      this.#sent = undefined;
      this.#ending = undefined;
      this.#isInRun = false;
      this.#announced.clear();
      this.#told.clear();
      this.#told.set("id", id);
    }
    this.#tellIfNew("opened", opened);
    this.#tellIfNew("name", { type: "renamed", name });
    this.#tellIfNew("dialog", { type: "dialog", isOpen: screen.isDialogOpen() || screen.isAsking(session) });
    this.#followUndo(session);
    for (const [about, each] of news) if (about === session) this.#take(each);
    const tasks = screen.background?.(session);
    if (tasks) this.#tellIfNew("background", { type: "background", tasks });
    if (screen.isWorking(session)) this.#take({ type: "run started" });
    else if (this.#isInRun) this.#endRun(session);
    return true;
  }

  #followUndo(session: string): void {
    const { undoneFrom = "" } = this.#screen.conversation(session) ?? {};
    if ((this.#told.get("undo") ?? "") === undoneFrom) return;
    this.#told.set("undo", undoneFrom);
    if (!undoneFrom) return;
    // We pause the mail as after Esc, because any prompt would make the user's /undo final.
    this.#bridge.tell({ type: "stopped" });
    const undone = this.#screen.messages(session).filter(({ id }) => id >= undoneFrom);
    const text = undone.map(({ given = "" }) => given).join("\n");
    for (const delivery of deliveriesIn(text)) this.#undone.add(delivery);
    this.#bridge.tell({ type: "rewound", text });
  }

  #take(news: News): void {
    // When the user's refusal ends a run, opencode 2 also reports the run as interrupted. So an `aborted` ending is not
    // replaced.
    if (news.type === "ending") this.#ending = this.#ending?.ending === "aborted" ? this.#ending : news;
    else if (news.type === "entered") this.#entered(news.text);
    else if (news.type !== "run started" || !this.#isInRun) this.#bridge.tell(news);
    if (news.type === "run started") this.#isInRun = true;
    if (news.type === "request ended" && !news.error) this.#ending = undefined;
    if (news.type === "refused" && this.#sent?.includes(`${news.delivery}`)) this.#sent = undefined;
  }

  #entered(text: string): void {
    const wasAnnounced = this.#announced.delete(text);
    // The server may not have told us of a prompt that the user typed. The server tells only one window, and tells none if
    // the conversation is not on a screen yet.
    if (!wasAnnounced && !this.#isMail(text)) this.#bridge.tell({ type: "typed" });
    if (this.#sent === undefined || !deliveriesIn(this.#sent).every((id) => text.includes(id))) return;
    if (!wasAnnounced && text === this.#sent && this.#listener.isListening)
      this.#report(
        `The server of opencode ${this.#screen.version} has not loaded the mailbox, so there is no inbox tool, and urgent mail waits for the run's end. Run pi-inbox doctor.`,
      );
    this.#sent = undefined;
    this.#bridge.tell({ type: "entered", text });
  }

  /** Whether a prompt is mail, which either this window or another window on the same conversation has sent. */
  #isMail(text: string): boolean {
    const last = deliveriesIn(text).at(-1);
    return text === this.#sent || (!!last && text.endsWith(`${last}]`) && !this.#undone.has(last));
  }

  #endRun(session: string): void {
    const { ending = "completed", cause } = this.#ending ?? {};
    const mayStillStore = this.#sent !== undefined || !!this.#screen.hasQueuedMail?.(session);
    const lastText = this.#screen.messages(session).at(-1)?.said ?? "";
    this.#bridge.tell({ type: "run ended", ending, cause, lastText, mayStillStore });
    this.#ending = undefined;
    this.#isInRun = false;
  }

  async #answer({ root, isSubagent, event }: ServerEvent, signal: AbortSignal): Promise<TerminalAnswer> {
    if (this.look() && this.#screen.hasOwnServer && event.type === "prompt") this.#shown.prompted(root);
    if (!this.look() || root !== this.#shown.session) return OFF_SCREEN;
    if (event.type === "call") return this.#bridge.ask({ ...event, isSubagent }, signal);
    if (isSubagent && (event.type === "prompt" || event.type === "tool ended")) return {};
    if (event.type === "prompt") {
      const { text = "" } = event;
      this.#announced.add(text);
      if (this.#isMail(text)) return {};
      this.#bridge.tell({ type: "typed" });
    }
    return { ...(await this.#bridge.ask(event, signal)), session: this.#shown.id };
  }

  async #submit(delivery: string, text: string): Promise<void> {
    const screen = this.#screen;
    const claimedFor = this.#told.get("opened");
    const refuse = (reason?: string): void => this.#bridge.tell({ type: "refused", delivery, reason });
    try {
      const choice = await screen.choice(this.#shown.session);
      if (!this.look()) return refuse("its screen cannot be read");
      const { session = "" } = this.#shown;
      if (claimedFor !== this.#told.get("opened") || this.#isInRun || this.#told.get("undo")) return refuse();
      if (!choice) return refuse("its mode and model are not known until you type a prompt");
      if (!session) {
        // A claim must name the conversation that will store its batch. So we only create the conversation here, and the
        // batch goes back to be claimed again.
        await screen.create(choice);
      } else {
        this.#sent = text;
        if (await screen.prompt(session, text, choice)) return;
        this.#sent = undefined;
      }
      await this.#awaitScreen(claimedFor);
      refuse();
    } catch (error) {
      this.#sent = undefined;
      refuse(causeOf(error));
    }
  }

  /**
   * Gives the screen time to show a new conversation or a run, so that a batch which goes back is not offered again at
   * once.
   */
  async #awaitScreen(claimedFor: string | undefined): Promise<void> {
    for (const deadline = Date.now() + 5000; this.look() && claimedFor === this.#told.get("opened"); await sleep(10)) {
      if (this.#isInRun || this.#told.get("undo")) return;
      if (Date.now() > deadline) throw new Error("its screen does not show what its server does");
    }
  }

  #tellIfNew(kind: string, event: SessionEvent): void {
    if (this.#told.get(kind) !== JSON.stringify(event)) this.#bridge.tell(event);
    this.#told.set(kind, JSON.stringify(event));
  }

  #report(problem: string): void {
    if (!this.#reported.has(problem)) this.#toast(problem);
    this.#reported.add(problem);
  }

  #toast(message: string): void {
    this.#screen.toast({ title: "inbox", message, duration: 15_000 });
  }
}
