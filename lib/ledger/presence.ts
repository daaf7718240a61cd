// Who is running where: one record for each live session, and one for each name that has been borne lately.

import { basename, join } from "node:path";
import type * as api from "../api.d.ts";
import type { Obstacle } from "../delivery/reason.ts";
import type { Owner } from "../delivery/source.ts";
import { branchAt } from "../inbox/git.ts";
import { answersTo, isSameName, notTheUser, shortId } from "../message/names.ts";
import { formatAge, oneLine } from "../message/text.ts";
import { namesIn, remove, statOf } from "../store/door.ts";
import { lifeOf, statusesOf } from "../store/owner.ts";
import { readRecordIfSound } from "../store/record.ts";
import { Announcer, type PeerRecord } from "./announcer.ts";
import { Leases } from "./leases.ts";
import { type Peer, sessionStateOf } from "./states.ts";
import { describeReason } from "./wording.ts";

export interface Identity {
  /** The kind of agent. */
  agent: string;
  id: string;
  name?: string;
  /** A real path. */
  project: string;
  /** The folders that it has moved away from. It still takes the mail there that is addressed to it. */
  formerProjects?: string[];
  /** The process whose end is the session's end. */
  owner: Owner;
}

export type { Peer, PeerRecord };

export interface RecentName {
  name: string;
  project: string;
  at: number;
}

/** Long enough for a weekend or a short holiday. */
const RECENT_MS = 7 * 86_400_000;

/** The part of a record that others are shown. */
export function peerOf(peer: Peer): api.Peer {
  const { id, agent, name, project, machine, busy, blocked, state, detail, since } = peer;
  return {
    id,
    agent,
    name,
    project,
    machine,
    branch: branchOf(peer),
    busy,
    blocked,
    state,
    detail,
    since: since ? new Date(since).toISOString() : undefined,
  };
}

export function branchOf({ branch, project, machine }: Peer): string | undefined {
  return machine ? branch : (branch ?? branchAt(project));
}

export function nameOf({ name, project, machine }: Peer): string {
  return (machine ? `${machine}:` : "") + notTheUser(name ?? basename(project), "agent");
}

/** Its age shows once that is news: after a minute. */
export function describeState({ state, detail, since = Date.now() }: Peer, showsAgeAfterMs = 60_000): string {
  const age = Date.now() - since >= showsAgeAfterMs ? ` for ${formatAge(since)}` : "";
  // A pause is worded as "paused until …".
  if (state === "paused" && detail) return age ? `${detail},${age} now` : detail;
  return `${state}${age}${detail ? `: ${detail}` : ""}`;
}

/** Whether mail for it will arrive with no help from a person. */
export function takesMail({ state, asksUser }: Peer): boolean {
  return state === "idle" || state === "working" || !!asksUser;
}

export function describePeer(peer: Peer): string {
  return oneLine(`${nameOf(peer)} (id ${shortId(peer.id)}, ${describeState(peer)}) in ${peer.project}`);
}

/** Whether it takes the mail in this project that is addressed to it. */
export function isAt(peer: Pick<Peer, "project" | "formerProjects">, project: string): boolean {
  return peer.project === project || !!peer.formerProjects?.includes(project);
}

/** Those that may take a message in this project with this `to` header. */
export function readersAt<Reader extends Peer>(project: string, to: string | undefined, peers: Reader[]): Reader[] {
  return peers.filter((peer) => (to ? isAt(peer, project) && answersTo(peer, to) : peer.project === project));
}

export class Presence extends Announcer {
  readonly leases: Leases;

  constructor(stateDir: string) {
    super(stateDir);
    this.leases = new Leases(stateDir);
  }

  /** The running sessions of this side, and those of others that share their projects or one of these. */
  list(...projects: string[]): PeerRecord[] {
    const own = this.#listOwn();
    const shared = new Set([...projects, ...own.map(({ project }) => project)]);
    return [...own, ...[...shared].flatMap((project) => this.leases.in(project))];
  }

  /** Retires the records of dead ones. */
  #listOwn(): PeerRecord[] {
    // A record that we cannot read may be a later release's. It hides no other session.
    const records = namesIn(this.dir).flatMap((name) => {
      const record = readRecordIfSound<PeerRecord>(join(this.dir, name));
      return record && Number.isInteger(record.owner?.pid) ? { path: join(this.dir, name), record } : [];
    });
    const statuses = statusesOf(records.flatMap(({ record }) => [record.owner.pid, record.helper?.pid ?? []].flat()));
    return records.flatMap(({ path, record }) => {
      const life = lifeOf(record.owner, statuses);
      if (life === "dead") this.retire(path, record);
      if (life !== "alive") return [];
      const { owner, helper, busy: isBusy, blocked } = record;
      // It cannot say so itself. That began after it last wrote.
      const stuck = (cause: Obstacle): PeerRecord => {
        const blocked = describeReason({ code: cause, detail: owner.pid });
        return {
          ...record,
          ...sessionStateOf({ cause, blocked, isBusy }),
          cause,
          blocked,
          since: statOf(path)?.mtimeMs,
        };
      };
      if (statuses.get(owner.pid)?.state === "T") return stuck("suspended");
      if (helper && lifeOf(helper, statuses) === "dead") return stuck("helper died");
      // Version 0.2 gives no state.
      return record.state ? record : { ...record, ...sessionStateOf({ blocked, isBusy }) };
    });
  }

  /** The projects in which a session of this name has ended lately. Call `list` first, which notices those that died. */
  recentlyNamed(name: string): RecentName[] {
    return namesIn(this.namesDir).flatMap((file) => {
      const record = readRecordIfSound<RecentName>(join(this.namesDir, file));
      if (record && Date.now() - record.at < RECENT_MS) return isSameName(record.name, name) ? record : [];
      if (record) remove(join(this.namesDir, file));
      return [];
    });
  }
}
