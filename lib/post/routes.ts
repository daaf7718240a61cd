// Records where replies may be waiting for us. A route leads from one of our projects to another project, on this machine
// or another, and has the key of our tray there. On a route to another machine, each message for which we still need to
// connect has a ticket.

import { randomBytes } from "node:crypto";
import { join } from "node:path";
import type { Clock } from "../delivery/clock.ts";
import type { Owner } from "../delivery/source.ts";
import { KEY } from "../inbox/tray.ts";
import type { JournalEntry } from "../ledger/entry.ts";
import type { Home } from "../ledger/home.ts";
import { parseAddress } from "../message/address.ts";
import type { Headers } from "../message/headers.ts";
import { namesIn, removeTree, statOf } from "../store/door.ts";
import { digest, ifReadable } from "../store/files.ts";
import { thisProcess } from "../store/owner.ts";
import { Records, recordName, SEASON_MS, WEEK_MS } from "../store/records.ts";

export interface Route {
  /** The project that the replies are for. */
  home: string;
  machine?: string;
  project: string;
  key: string;
}

export interface Ticket {
  /** The entry to add to the journal once the message is known to have arrived. */
  entry: JournalEntry;
  isConfirmed?: boolean;
  /** A digest of the message, kept for as long as sending the same again would be a repeat. */
  print?: string;
  /** The process that looks after the ticket, if any process does. */
  owner?: Owner;
  /** The ticket's owner is not the process that sent the message. */
  isAdopted?: boolean;
  /** Only the script that asked wants the answer. */
  isPrivate?: boolean;
}

export interface Collected {
  replies: number;
  bytes: number;
}

/** For this long, we ask after a question that has not ended, and remember how many replies a message has had. */
export const FOLLOWED_MS = WEEK_MS;

/** Parses the `origin` header into the sender's host and the key of the sender's route. */
export function originOf({ origin = "" }: Headers): { host: string; key: string } | undefined {
  const [, host, key] = /^(\w+) ([0-9a-f]{20})$/.exec(origin) ?? [];
  return host && key ? { host, key } : undefined;
}

/** Whether a message's `reply-to` is a path of another container or machine, and so means nothing here. */
export function isFromElsewhere(headers: Headers): boolean {
  return (originOf(headers)?.host ?? thisProcess().host) !== thisProcess().host;
}

/** The `reply-to` of a message, in which `.` is the project that it was written to. */
export function replyAddressOf({ project, headers }: { project: string; headers: Headers }): string | undefined {
  return headers["reply-to"]?.replace(/^\.(?=#|$)/, () => project);
}

/** The route of a message that was sent to a machine. */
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
  readonly #clock: Clock;
  /** A route never changes, so each record is read once. */
  readonly #known = new Map<string, Route | undefined>();

  constructor({ stateDir, clock }: Home) {
    this.#dir = join(stateDir, "routes");
    this.#clock = clock;
  }

  /**
   * Finds or makes the route from `home` to `project`. Two processes may each make a route at the same moment, in which
   * case we collect replies from both routes.
   */
  between(home: string, project: string, machine?: string): Route {
    const records = this.#routesTo(home);
    const place = digest(`${machine ?? ""}\n${project}`);
    const known = records.names().find((name) => name.startsWith(place) && name.endsWith(".json"));
    const key = known?.slice(place.length + 1, -".json".length) ?? randomBytes(10).toString("hex");
    const route = { home, machine, project, key };
    if (!known || !records.renew(known)) records.set(`${place}-${key}.json`, route);
    return route;
  }

  /** The `origin` header of a message to another project on this machine. */
  originFor(home: string, project: string): string | undefined {
    // If the agent dir cannot be written, the message goes without `origin`, and replies from this host still arrive.
    return ifReadable(() => `${thisProcess().host} ${this.between(home, project).key}`);
  }

  /** The routes on which replies may come for a project. A route whose other project has gone is removed. */
  to(home: string, from?: string): Route[] {
    const records = this.#routesTo(home);
    const place = from ? digest(`\n${from}`) : "";
    return records.names().flatMap((name) => {
      if (!name.startsWith(place)) return [];
      const route = this.#known.get(name) ?? records.get(name);
      const isGone = !!route && !route.machine && !statOf(route.project);
      if (isGone) records.delete(name);
      this.#known.delete(name);
      if (!route || isGone || !KEY.test(route.key)) return [];
      this.#known.set(name, route);
      return route;
    });
  }

  tickets({ key }: Pick<Route, "key">): Ticket[] {
    return this.#ticketsOf(key)
      .all()
      .flatMap(([, ticket]) => (ticket.entry ? ticket : []));
  }

  save({ key }: Pick<Route, "key">, ticket: Ticket): void {
    this.#ticketsOf(key).set(`${ticket.entry.id}.json`, ticket);
  }

  close({ key }: Pick<Route, "key">, id: string): void {
    this.#ticketsOf(key).delete(`${id}.json`);
  }

  /** What has been collected on this route in reply to a message. The id "" stands for replies to nothing that we sent. */
  collected({ key }: Pick<Route, "key">, id: string): Collected {
    return this.#countsOf(key).get(recordName(id)) ?? { replies: 0, bytes: 0 };
  }

  countReply(route: Pick<Route, "key">, id: string, size: number): void {
    const { replies, bytes } = this.collected(route, id);
    this.#countsOf(route.key).set(recordName(id), { replies: replies + 1, bytes: bytes + size });
  }

  /** Removes the records that have expired, those of projects that have gone, and the folders that this leaves empty. */
  prune(): void {
    for (const folder of namesIn(this.#dir)) {
      const records = new Records<Partial<Route>>(
        join(this.#dir, folder),
        folder.length > 16 ? FOLLOWED_MS : SEASON_MS,
        this.#clock,
      );
      records.removeExpired();
      for (const [name, { home, machine, project }] of records.all())
        if ((home && !statOf(home)) || (project && !machine && !statOf(project))) records.delete(name);
      if (records.names().length === 0) removeTree(records.dir);
    }
  }

  #routesTo(home: string): Records<Route> {
    return new Records(join(this.#dir, digest(home)), SEASON_MS, this.#clock);
  }

  #ticketsOf(key: string): Records<Ticket> {
    return new Records(join(this.#dir, key), FOLLOWED_MS, this.#clock);
  }

  #countsOf(key: string): Records<Collected> {
    return new Records(join(this.#dir, `${key}-collected`), FOLLOWED_MS, this.#clock);
  }
}
