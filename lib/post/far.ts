// `pi-inbox remote`: what another machine's ssh runs here. It stands in for that machine's senders, forwards nothing, and ends
// with its input.

import { once } from "node:events";
import { homedir } from "node:os";
import { isAbsolute, join } from "node:path";
import { inboxOf } from "../inbox/folder.ts";
import { checkMessage } from "../inbox/post.ts";
import { acceptOnce, isMessageId, Tray } from "../inbox/tray.ts";
import type { Home } from "../ledger/home.ts";
import type { JournalEntry } from "../ledger/journal.ts";
import { branchOf, readersAt } from "../ledger/presence.ts";
import { locate } from "../ledger/state.ts";
import type { Peer } from "../ledger/states.ts";
import { fieldsOf, headersFrom, lineFrom, listOf, peerFrom } from "../ledger/untrusted.ts";
import type { Headers } from "../message/headers.ts";
import { fileNameOf } from "../message/id.ts";
import { errorText, parseObject } from "../message/text.ts";
import { standingOf } from "../session/progress.ts";
import { ScriptMailbox } from "../session/script.ts";
import { folderAt, makePrivateDir } from "../store/files.ts";
import { lineOf, onLines } from "../store/lines.ts";
import { VERSION } from "../store/package.ts";
import { Spool } from "../store/spool.ts";
import { AddressError } from "./address.ts";
import { entryOf } from "./correspondence.ts";
import { notifyOfMail } from "./draft.ts";
import { BY_SSH, type FarNews, MAX_LINE_LENGTH, MAX_STRAY_LINES, PROTOCOL } from "./protocol.ts";
import { setAside } from "./set-aside.ts";

type Fields = Record<string, unknown>;

/** Nothing tells us of a link that has gone silent. */
const IDLE_MS = 120_000;
const MAX_ROUTES = 1000;

const shown = (peers: Peer[]): Peer[] =>
  peers.flatMap((peer) => peerFrom({ ...peer, branch: branchOf(peer) }, peer.project));

/** One route of another machine. Its key is its session's id here, so its questions are looked after like any asker's. */
class Visitor {
  readonly #home: Home;
  readonly #key: string;
  readonly #project: string;
  readonly #tray: Tray;
  readonly #readJournal: () => JournalEntry[];
  readonly #entries = new Map<string, JournalEntry>();
  #opened?: ScriptMailbox;

  constructor(home: Home, project: string, key: string) {
    [this.#home, this.#project, this.#key] = [home, project, key];
    this.#tray = new Tray(project, key);
    this.#readJournal = home.journal.reader(key);
  }

  get #mailbox(): ScriptMailbox {
    this.#opened ??= new ScriptMailbox({
      home: this.#home,
      id: this.#key,
      cwd: this.#project,
      project: this.#project,
      report: console.error,
    });
    return this.#opened;
  }

  post({ id, host, headers: given, body, wantsReplies }: Fields): Fields {
    if (!isMessageId(id) || typeof body !== "string") throw new Error("the request is not well formed");
    const [home, project, key] = [this.#home, this.#project, this.#key];
    const machine = /^[\w-]{1,63}/.exec(String(host))?.[0] ?? "elsewhere";
    const [theirs, bytes] = [headersFrom(given), Buffer.from(body, "base64")];
    const { to, expects, key: slot } = fieldsOf(given);
    const headers: Headers = {
      ...{ ...theirs, to: lineFrom(to), key: lineFrom(slot, 500), origin: `${BY_SSH} ${key}` },
      from: `${machine}:${theirs.from ?? "unknown"}`,
      "reply-to": wantsReplies ? `${machine}:#${key}` : undefined,
      expects: wantsReplies && expects === "reply" ? expects : undefined,
    };
    checkMessage(headers, bytes);
    const readers = readersAt(project, headers.to, home.presence.list(project));
    const hadReader = readers.some(({ fetches }) => !fetches) && !headers["not-before"];
    let isRepeat = true;
    acceptOnce(project, id, headers, bytes, () => {
      isRepeat = false;
      home.journal.append([
        { ...entryOf("sent", project, { id, name: fileNameOf(id), headers }), session: key, hadReader },
      ]);
      if (project === home.userDir) notifyOfMail(home, id, headers, bytes);
    });
    return { isRepeat };
  }

  collect({ ids, ack, refused }: Fields): Fields {
    if (isMessageId(ack)) this.#tray.remove(ack);
    if (refused) return this.#keepRefused(fieldsOf(refused));
    this.#mailbox.questions.watch();
    const news = listOf(ids)
      .filter(isMessageId)
      .flatMap((id) => this.#newsOf(id) ?? []);
    const [id] = this.#tray.ids(1);
    return { news, reply: id && { id, file: this.#tray.read(id)?.toString("base64") } };
  }

  cancel({ id, isSilent }: Fields): Fields {
    const sent = isMessageId(id) && this.#lastEntryOf(id);
    const spool = new Spool(inboxOf(this.#project));
    if (!sent || spool.unsafeReason()) return { isCancelled: false };
    return {
      isCancelled: !!setAside(this.#mailbox, spool, sent, "cancelled", { isSilent: !!isSilent, by: this.#key }),
    };
  }

  /** The log then shows the reply as discarded, and the person of this machine is told why, once for each message. */
  #keepRefused({ id, why }: Fields): Fields {
    if (!isMessageId(id)) return {};
    const { journal, notifier } = this.#home;
    const sent = journal.sentEntry(this.#project, id);
    this.#tray.setAside(id);
    if (!sent) return {};
    journal.append([{ ...entryOf("discarded", this.#project, sent), refusal: lineFrom(why) }]);
    notifier.notify(
      `refused ${sent.headers["in-reply-to"]}`,
      `A reply of ${sent.headers.from} was refused: ${lineFrom(why)}`,
    );
    return {};
  }

  #lastEntryOf(id: string): JournalEntry | undefined {
    for (const entry of this.#readJournal()) this.#entries.set(entry.id, entry);
    return this.#entries.get(id);
  }

  #newsOf(id: string): FarNews | undefined {
    const [project, name, entry] = [this.#project, fileNameOf(id), this.#lastEntryOf(id)];
    const found = locate(this.#home, project, name).state;
    if (found === "gone" && !entry) return undefined;
    const target = { project, to: entry?.headers.to, readers: [], isUser: project === this.#home.userDir };
    const standing = standingOf(this.#mailbox, { id, path: join(inboxOf(project), name), target });
    return { id, state: entry && entry.event !== "sent" ? entry.event : found, ...standing, reader: entry?.reader };
  }
}

export async function serveFar(given: Home): Promise<void> {
  const home = { ...given, settings: { ...given.settings, machines: [] } };
  const visitors = new Map<string, Visitor>();
  const answer = (request: Fields): Fields => {
    const { op, address, project, key } = request;
    const cwd = folderAt(homedir()) ?? "/";
    if (op === "peers") return { peers: shown(home.presence.list()) };
    if (op === "resolve") {
      const target = new ScriptMailbox({ home, cwd, project: cwd, report: console.error }).outbox.resolve(
        String(address),
        request.isReply === true,
      );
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
  const serve = (line: string): void => {
    if (process.stdin.destroyed) return;
    const request = parseObject(line);
    const isStray = typeof request.number !== "number";
    if (line.length > MAX_LINE_LENGTH || (isStray && ++strayLines > MAX_STRAY_LINES)) {
      write({ error: `a line is over the size limit, or over ${MAX_STRAY_LINES} lines were no requests` });
      return void process.stdin.destroy();
    }
    try {
      write({ ...answer(request), number: request.number });
    } catch (error) {
      write({ number: request.number, error: errorText(error), isAddress: error instanceof AddressError });
    }
  };
  process.stdout.on("error", () => {});
  write({ hello: { release: VERSION, protocols: [PROTOCOL] } });
  onLines(
    process.stdin.on("data", () => idle.refresh()),
    serve,
    MAX_LINE_LENGTH,
  );
  await Promise.race([once(process.stdin, "end"), once(process.stdin, "close")]);
}
