// What `top` shows: the person's mail, what is held, every session, and the latest traffic.
import { join } from "node:path";
import { inboxOf } from "../../inbox/folder.ts";
import type { JournalEntry } from "../../ledger/journal.ts";
import { leasesDir } from "../../ledger/leases.ts";
import { branchOf, type PeerRecord } from "../../ledger/presence.ts";
import { isFor } from "../../ledger/recipient.ts";
import { flatten, itemsOf, type LogEntry } from "../../reports/history.ts";
import { withFirstWords } from "../../reports/log.ts";
import { type InboxRow, inspect } from "../../reports/overview.ts";
import { type ForYou, mailForUser } from "../../session/person.ts";
import type { ScriptMailbox } from "../../session/script.ts";
import { statOf } from "../../store/door.ts";
import { isGone } from "../../store/owner.ts";

export type Item =
  | { kind: "mail"; mail: ForYou }
  | { kind: "held"; project: string; row: InboxRow }
  | { kind: "session"; peer: PeerRecord; title: string; waiting: number }
  | { kind: "traffic"; entry: LogEntry };

const TRAFFIC_ENTRIES = 400;
const TRAFFIC_ROWS = 50;

export class Snapshots {
  readonly #mailbox: ScriptMailbox;
  readonly #readJournal: () => JournalEntry[];
  #entries: JournalEntry[] = [];
  #peers: PeerRecord[] = [];

  constructor(mailbox: ScriptMailbox) {
    this.#mailbox = mailbox;
    this.#readJournal = mailbox.home.journal.reader("", "recent");
  }

  /** Changes when the last snapshot is out of date. It costs a few system calls, and starts no process. */
  version(): string {
    const { stateDir, userDir } = this.#mailbox.home;
    const paths = [
      join(stateDir, "peers"),
      join(stateDir, "journal.jsonl"),
      ...[userDir, ...this.#projects()].map(inboxOf),
      ...this.#projects().map(leasesDir),
    ];
    const ended = this.#peers.map(({ owner, helper = owner }) => isGone(owner) || isGone(helper));
    return [...paths.map((path) => statOf(path)?.mtimeMs), ...ended].join();
  }

  async take(): Promise<Item[]> {
    const { home } = this.#mailbox;
    this.#peers = home.presence
      .list(this.#mailbox.self.project)
      .sort((a, b) => a.project.localeCompare(b.project) || a.id.localeCompare(b.id));
    if (process.stdout.isTTY) this.#mailbox.courier.adoptFor(home.userDir);
    const mail = mailForUser(this.#mailbox);
    const inboxes = await Promise.all(
      this.#projects().map(async (project) => ({ project, rows: await inspect(home, project) })),
    );
    this.#entries = [...this.#entries, ...this.#readJournal()].slice(-TRAFFIC_ENTRIES);
    const entries = itemsOf(this.#entries);
    const replies = new Set(entries.flatMap((entry) => flatten(entry).slice(1)));
    const traffic = entries.filter((entry) => !replies.has(entry)).slice(-TRAFFIC_ROWS);
    const waitingFor = (peer: PeerRecord): number => {
      const isIts = ({ state, message }: InboxRow): boolean =>
        state === "waiting" && (!message?.headers.to || isFor(peer, message.headers.to));
      return inboxes.find(({ project }) => project === peer.project)?.rows.filter(isIts).length ?? 0;
    };
    const titleOf = ({ agent = "pi" }: PeerRecord): string =>
      home.agents.find((spec) => spec.agent === agent)?.title ?? agent;
    return [
      ...mail.map((each): Item => ({ kind: "mail", mail: each })),
      ...inboxes.flatMap(({ project, rows }) =>
        rows.filter(({ state }) => state === "held").map((row): Item => ({ kind: "held", project, row })),
      ),
      ...this.#peers.map(
        (peer): Item => ({
          kind: "session",
          peer: { ...peer, branch: branchOf(peer) },
          title: titleOf(peer),
          waiting: waitingFor(peer),
        }),
      ),
      ...withFirstWords(home, traffic)
        .reverse()
        .map((entry): Item => ({ kind: "traffic", entry })),
    ];
  }

  #projects(): string[] {
    return [...new Set([this.#mailbox.self.project, ...this.#peers.map(({ project }) => project)])];
  }
}
