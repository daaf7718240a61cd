// What `top` shows: the person's mail, what is held, every session, and the latest traffic.

import { join } from "node:path";
import { inboxOf } from "../../inbox/folder.ts";
import { isPrivate } from "../../ledger/home.ts";
import { leasesDir } from "../../ledger/leases.ts";
import { branchOf, type PeerRecord } from "../../ledger/presence.ts";
import { isFor } from "../../ledger/recipient.ts";
import type { InboxRow } from "../../ledger/standing.ts";
import { inspect } from "../../ledger/standing.ts";
import { isPool } from "../../ledger/team.ts";
import type { Outbox } from "../../post/outbox.ts";
import type { LogEntry } from "../../reports/history.ts";
import { log, withFirstWords } from "../../reports/log.ts";
import { type ForYou, mailForUser } from "../../session/person.ts";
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
  readonly #outbox: Outbox;
  #peers: PeerRecord[] = [];

  constructor(outbox: Outbox) {
    this.#outbox = outbox;
  }

  /** Changes when the last snapshot is out of date. It costs a few system calls, and starts no process. */
  version(): string {
    const { stateDir, userDir } = this.#outbox.home;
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
    const { home } = this.#outbox;
    this.#peers = home.presence
      .list(this.#outbox.self.project)
      .sort((a, b) => a.project.localeCompare(b.project) || a.id.localeCompare(b.id));
    if (process.stdout.isTTY) this.#outbox.courier.adoptFor(home.userDir);
    const mail = await mailForUser(this.#outbox);
    const inboxes = await Promise.all(
      this.#projects().map(async (project) => ({ project, rows: await inspect(home, project) })),
    );
    const traffic = (await log(this.#outbox, { most: TRAFFIC_ENTRIES })).slice(-TRAFFIC_ROWS);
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
    const { home, self } = this.#outbox;
    const withMail = home.ledger
      .projects()
      .filter(
        (project) => (isPool(home, project) || !isPrivate(home, project)) && home.ledger.waitingIn(project).length > 0,
      );
    return [...new Set([self.project, ...this.#peers.map(({ project }) => project), ...withMail])];
  }
}
