// Where replies may be waiting for us. A route leads from a project of ours to another, here or on a machine, and has the key
// of our tray there. On a route to a machine, a ticket stands for each message that is worth a connection.

import { randomBytes } from "node:crypto";
import { join } from "node:path";
import type { Owner } from "../delivery/source.ts";
import { KEY } from "../inbox/tray.ts";
import type { JournalEntry } from "../ledger/journal.ts";
import { parseAddress } from "../message/address.ts";
import type { Headers } from "../message/headers.ts";
import { namesIn, remove } from "../store/door.ts";
import { digest, makePrivateDir } from "../store/files.ts";
import { thisProcess } from "../store/owner.ts";
import { readRecordIfSound, writeRecord } from "../store/record.ts";

export interface Route {
  /** The project that the replies are for. */
  home: string;
  machine?: string;
  project: string;
  key: string;
}

export interface Ticket {
  /** What the journal is to say, once the message is known to have arrived. */
  entry: JournalEntry;
  isConfirmed?: boolean;
  /** Of the message, for as long as sending the same again would be a repeat. */
  print?: string;
  /** The process that looks after it, if any does. */
  owner?: Owner;
  /** That process is not the one that sent it. */
  isAdopted?: boolean;
  /** Only the script that asked wants the answer. */
  isPrivate?: boolean;
}

export interface Collected {
  replies: number;
  bytes: number;
  /** When the last of them came. */
  at: number;
}

/** For this long, we ask after a question that has not ended, and remember how many replies a message has had. */
export const FOLLOWED_MS = 7 * 86_400_000;
/** This is a dot-file, so that it is not taken for a ticket. */
const COUNTS = ".collected.json";
/** The counts of this many messages fit in one record. */
const MAX_COUNTED = 5000;

/** The `origin` header. */
export function originOf({ origin = "" }: Headers): { host: string; key: string } | undefined {
  const [, host, key] = /^(\w+) ([0-9a-f]{20})$/.exec(origin) ?? [];
  return host && key ? { host, key } : undefined;
}

/** Whether its `reply-to` is a path of another container or machine, and so means nothing here. */
export function isFromElsewhere(headers: Headers): boolean {
  return (originOf(headers)?.host ?? thisProcess().host) !== thisProcess().host;
}

/** Its `reply-to`, in which `.` is the project that it was written to. */
export function replyAddressOf({ project, headers }: { project: string; headers: Headers }): string | undefined {
  return headers["reply-to"]?.replace(/^\.(?=#|$)/, () => project);
}

/** That of a message which was sent to a machine. */
export function routeOf({
  machine = "",
  project,
  headers,
}: Pick<JournalEntry, "machine" | "project" | "headers">): Route {
  const home = parseAddress(headers["reply-to"]).path ?? "";
  return { home, machine, project: project.slice(machine.length + 1), key: originOf(headers)?.key ?? "" };
}

export class Routes {
  readonly #dir: string;

  constructor(stateDir: string) {
    this.#dir = join(stateDir, "routes");
  }

  /** Two processes may each make one at the same moment. Both are collected from. */
  between(home: string, project: string, machine?: string): Route {
    const place = digest(`${machine ?? ""}\n${project}`);
    const known = namesIn(join(this.#dir, digest(home))).find(
      (name) => name.startsWith(place) && name.endsWith(".json"),
    );
    const route = {
      home,
      machine,
      project,
      key: known?.slice(place.length + 1, -".json".length) ?? randomBytes(10).toString("hex"),
    };
    if (known) return route;
    makePrivateDir(join(this.#dir, digest(home)));
    writeRecord(join(this.#dir, digest(home), `${place}-${route.key}.json`), route);
    return route;
  }

  /** The `origin` header of a message to another project on this machine. */
  originFor(home: string, project: string): string | undefined {
    try {
      return `${thisProcess().host} ${this.between(home, project).key}`;
    } catch {
      // Presence reports an agent dir that cannot be written. Replies from this host still come.
      return undefined;
    }
  }

  to(home: string): Route[] {
    return this.#recordsIn<Route>(join(this.#dir, digest(home))).filter(({ key }) => KEY.test(key));
  }

  tickets({ key }: Pick<Route, "key">): Ticket[] {
    return this.#recordsIn<Ticket>(join(this.#dir, key)).filter(({ entry }) => entry);
  }

  save({ key }: Pick<Route, "key">, ticket: Ticket): void {
    makePrivateDir(join(this.#dir, key));
    writeRecord(join(this.#dir, key, `${ticket.entry.id}.json`), ticket);
  }

  close({ key }: Pick<Route, "key">, id: string): void {
    remove(join(this.#dir, key, `${id}.json`));
  }

  /** What has been collected on this route in reply to a message. The id "" stands for replies to nothing that we sent. */
  collected({ key }: Pick<Route, "key">, id: string): Collected {
    return this.#counts(key)[id] ?? { replies: 0, bytes: 0, at: Date.now() };
  }

  countReply(route: Pick<Route, "key">, id: string, bytes: number): void {
    const before = this.collected(route, id);
    const now = { replies: before.replies + 1, bytes: before.bytes + bytes, at: Date.now() };
    makePrivateDir(join(this.#dir, route.key));
    writeRecord(join(this.#dir, route.key, COUNTS), { counts: { ...this.#counts(route.key), [id]: now } });
  }

  #counts(key: string): Record<string, Collected> {
    const { counts = {} } =
      readRecordIfSound<{ counts: Record<string, Collected> }>(join(this.#dir, key, COUNTS)) ?? {};
    const recent = Object.entries(counts).filter(([, { at }]) => Date.now() - at < FOLLOWED_MS);
    return Object.fromEntries(recent.slice(-MAX_COUNTED));
  }

  #recordsIn<Shape>(dir: string): Shape[] {
    try {
      return namesIn(dir).flatMap((name) => readRecordIfSound<Shape>(join(dir, name)) ?? []);
    } catch {
      // Presence reports an agent dir that cannot be used.
      return [];
    }
  }
}
