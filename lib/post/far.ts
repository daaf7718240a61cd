// The command `pi-inbox remote`, which another machine runs here through ssh. The command acts for that machine's senders,
// forwards nothing to a third machine, and exits when its input ends.

import { once } from "node:events";
import { homedir } from "node:os";
import { isAbsolute } from "node:path";
import { spoolOf } from "../inbox/folder.ts";
import { Tray } from "../inbox/tray.ts";
import { checkMessage } from "../inbox/write.ts";
import { accept } from "../ledger/accept.ts";
import type { Mail } from "../ledger/fold.ts";
import type { Home } from "../ledger/home.ts";
import { branchOf, readersAt } from "../ledger/presence.ts";
import type { Peer } from "../ledger/states.ts";
import { fieldsOf, headersFrom, lineFrom, listOf, peerFrom } from "../ledger/untrusted.ts";
import type { Headers } from "../message/headers.ts";
import { isMessageId } from "../message/id.ts";
import { errorText, parseObject } from "../message/text.ts";
import { folderAt, makePrivateDir } from "../store/files.ts";
import { lineOf, onLines } from "../store/lines.ts";
import { thisProcess } from "../store/owner.ts";
import { VERSION } from "../store/package.ts";
import { flushed } from "../store/platform/flush.ts";
import { Abandoned } from "./abandoned.ts";
import { AddressError } from "./address.ts";
import { notifyOfMail } from "./draft.ts";
import { Outbox } from "./outbox.ts";
import { progressOf } from "./progress.ts";
import { BY_SSH, type FarNews, MAX_LINE_LENGTH, MAX_STRAY_LINES, PROTOCOL } from "./protocol.ts";
import { scriptOutbox } from "./script-sender.ts";
import { setAside } from "./set-aside.ts";

type Fields = Record<string, unknown>;

/** The command exits after this long without input, because nothing else tells us that a connection has died. */
const IDLE_MS = 120_000;
const MAX_ROUTES = 1000;

const shown = (peers: Peer[]): Peer[] =>
  peers.flatMap((peer) => peerFrom({ ...peer, branch: branchOf(peer) }, peer.project));

/**
 * A sender from another machine. The key of the sender's route serves as its session id here, so its questions are ended
 * like those of any other asker.
 */
class Visitor {
  readonly #home: Home;
  readonly #key: string;
  readonly #project: string;
  readonly #tray: Tray;
  readonly #outbox: Outbox;
  readonly #abandoned: Abandoned;

  constructor(home: Home, project: string, key: string) {
    this.#home = home;
    this.#project = project;
    this.#key = key;
    this.#tray = new Tray(project, key);
    const self = { agent: "script", id: key, name: "pi-inbox", project, owner: thisProcess() };
    this.#outbox = new Outbox({ home, self, kind: "script", loop: {} });
    this.#abandoned = new Abandoned(this.#outbox, home.clock);
  }

  async post({ id, host, headers: given, body, wantsReplies }: Fields): Promise<Fields> {
    if (!isMessageId(id) || typeof body !== "string") throw new Error("the request is not well formed");
    const home = this.#home;
    const project = this.#project;
    const key = this.#key;
    const machine = /^[\w-]{1,63}/.exec(String(host))?.[0] ?? "elsewhere";
    const theirs = headersFrom(given);
    const bytes = Buffer.from(body, "base64");
    const { to, expects, key: slot } = fieldsOf(given);
    const headers: Headers = {
      ...theirs,
      to: lineFrom(to),
      key: lineFrom(slot, 500),
      origin: `${BY_SSH} ${key}`,
      from: `${machine}:${theirs.from ?? "unknown"}`,
      "reply-to": wantsReplies ? `${machine}:#${key}` : undefined,
      expects: wantsReplies && expects === "reply" ? expects : undefined,
    };
    checkMessage(headers, bytes);
    const readers = readersAt(project, headers.to, home.presence.list(project));
    const hadReader = readers.some(({ fetches }) => !fetches) && !headers["not-before"];
    const isNew = accept(home, project, { id, headers, body: bytes, fields: { session: key, hadReader } });
    if (isNew && project === home.userDir) notifyOfMail(home, id, headers, bytes);
    await flushed();
    return { isRepeat: !isNew };
  }

  async collect({ ids, ack, refused }: Fields): Promise<Fields> {
    if (isMessageId(ack)) this.#tray.remove(ack);
    if (refused) return this.#keepRefused(fieldsOf(refused));
    this.#abandoned.watch();
    const news: FarNews[] = [];
    for (const id of listOf(ids).filter(isMessageId)) {
      const mail = this.#sent(id);
      if (!mail) continue;
      const { state, isRead, text } = await progressOf(this.#outbox, mail);
      news.push({
        id,
        state: isRead && state !== "claimed" ? "stored" : state,
        isRead,
        text,
        reader: mail.stored?.reader,
      });
    }
    const [id] = this.#tray.ids(1);
    return { news, reply: id && { id, file: this.#tray.read(id)?.toString("base64") } };
  }

  cancel({ id, isSilent }: Fields): Fields {
    const mail = isMessageId(id) && !spoolOf(this.#project).unsafeReason() && this.#sent(id);
    return {
      isCancelled: !!mail && !!setAside(this.#outbox, this.#project, mail, "cancelled", { isSilent: !!isSilent }),
    };
  }

  #sent(id: string): Mail | undefined {
    const mail = this.#outbox.correspondence.find(id) ?? this.#home.ledger.sentTo(this.#project, id);
    return mail?.sent?.session === this.#key ? mail : undefined;
  }

  /**
   * Sets aside a reply that the other machine has refused. The log then shows the reply as discarded. The person at this
   * machine is told why, once for each message whose replies were refused.
   */
  #keepRefused({ id, why }: Fields): Fields {
    if (!isMessageId(id)) return {};
    const { ledger, notifier } = this.#home;
    const sent = ledger.sentTo(this.#project, id);
    this.#tray.setAside(id);
    if (!sent) return {};
    ledger.record([ledger.entryOf("discarded", this.#project, sent, { refusal: lineFrom(why) })]);
    notifier.notify(
      `refused ${sent.headers["in-reply-to"]}`,
      `A reply of ${sent.headers.from} was refused: ${lineFrom(why)}`,
    );
    return {};
  }
}

export async function serveFar(given: Home): Promise<void> {
  const home = { ...given, settings: { ...given.settings, machines: [] } };
  const visitors = new Map<string, Visitor>();
  const answer = async (request: Fields): Promise<Fields> => {
    const { op, address, project, key } = request;
    const cwd = folderAt(homedir()) ?? "/";
    if (op === "peers") return { peers: shown(home.presence.list()) };
    if (op === "resolve") {
      const target = scriptOutbox(home, { cwd, project: cwd }).resolve(String(address), request.isReply === true);
      if (target.isUser) makePrivateDir(target.project);
      return { ...target, readers: shown(target.readers) };
    }
    if (op !== "post" && op !== "collect" && op !== "cancel")
      throw new Error(`version ${VERSION} does not know that request. Upgrade pi-inbox there`);
    if (typeof project !== "string" || !isAbsolute(project) || !folderAt(project))
      throw new Error(`there is no folder ${lineFrom(project)}`);
    if (visitors.size >= MAX_ROUTES && !visitors.has(`${key} ${project}`))
      throw new Error(`one connection may reach ${MAX_ROUTES} projects`);
    const visitor = visitors.get(`${key} ${project}`) ?? new Visitor(home, project, String(key));
    visitors.set(`${key} ${project}`, visitor);
    return visitor[op](request);
  };
  const write = (line: object): unknown => process.stdout.write(lineOf(line));
  const idle = setTimeout(() => process.exit(), IDLE_MS).unref();
  let strayLines = 0;
  let turn: Promise<unknown> = Promise.resolve();
  const serve = (line: string): void => {
    if (process.stdin.destroyed) return;
    const request = parseObject(line);
    const isStray = typeof request.number !== "number";
    if (line.length > MAX_LINE_LENGTH || (isStray && ++strayLines > MAX_STRAY_LINES)) {
      const error = `a line is over the size limit, or over ${MAX_STRAY_LINES} lines were no requests`;
      turn = turn.then(() => write({ error }));
      return void process.stdin.destroy();
    }
    // Requests are served one after another, so that a `collect` sees what the `post` before it has done.
    turn = turn
      .then(() => answer(request))
      .catch((error) => ({ error: errorText(error), isAddress: error instanceof AddressError }))
      .then((fields) => write({ ...fields, number: request.number }));
  };
  process.stdout.on("error", () => {});
  write({ hello: { release: VERSION, protocols: [PROTOCOL] } });
  onLines(
    process.stdin.on("data", () => idle.refresh()),
    serve,
    MAX_LINE_LENGTH,
  );
  await Promise.race([once(process.stdin, "end"), once(process.stdin, "close")]);
  await turn;
}
