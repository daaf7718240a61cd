// Keeps track of who is running where. Each live session has a record, and so has each name whose session has ended
// lately.

import { basename } from "node:path";
import type * as api from "../api.d.ts";
import type { Clock } from "../delivery/clock.ts";
import type { Obstacle } from "../delivery/reason.ts";
import type { HopCount, Owner, Transcript } from "../delivery/source.ts";
import { branchAt } from "../inbox/git.ts";
import { formatAddress } from "../message/address.ts";
import { answersTo, isSameName, notTheUser, shortId } from "../message/names.ts";
import { formatAge, oneLine } from "../message/text.ts";
import { ifReadable } from "../store/files.ts";
import { isSameProcess, lifeOf, statusesFor } from "../store/owner.ts";
import { VERSION } from "../store/package.ts";
import type { Records } from "../store/records.ts";
import { recordName } from "../store/records.ts";
import type { Leased, Leases } from "./leases.ts";
import { type Peer, sessionStateOf } from "./states.ts";
import { describeReason } from "./wording.ts";

export interface Identity {
  /** The kind of agent. */
  agent: string;
  id: string;
  name?: string;
  /** The real path of the folder in which the session runs. */
  project: string;
  /**
   * The folders that the session has moved away from. The session still takes the mail there that is addressed to it.
   */
  formerProjects?: string[];
  /** The pool of the session's repository, from which it takes mail for `any`. */
  pool?: string;
  /** The process whose end is the session's end. */
  owner: Owner;
}

export interface PeerRecord extends Leased {
  /** The reason code for which `blocked` has the words. */
  cause?: Obstacle;
  agentVersion?: string;
  /** With `holdBacklog`, files from before this time are held. */
  backlogBefore?: number;
  /** The hop count of this session's next message. `pi-inbox` in its shell reads it. */
  travel?: HopCount;
  /**
   * The hop count to use in place of `travel` if the transcript shows that the agent has used tools after the place
   * `since`.
   */
  ifWorked?: { travel: HopCount; since: Transcript };
  /** Our own process that runs the session, where that is separate from the agent and the agent can outlive it. */
  helper?: Owner;
  /** The agent's own process, if that is not `owner`. */
  writer?: Owner;
  /** Whether the session is a script that waits for an answer. A script takes no other mail, so lists leave it out. */
  isScript?: boolean;
}

export interface RecentName {
  name: string;
  project: string;
  at: number;
  /** The process of the agent that bore the name, until its next conversation has taken the name over. */
  leftBy?: Owner;
}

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

/**
 * What a session is called. A session with no name goes by its folder's name, with its id added if another session
 * would go by the same.
 */
export function nameOf(peer: Pick<Peer, "id" | "name" | "project" | "machine" | "hasNamesake">): string {
  const { id, name, project, machine, hasNamesake } = peer;
  const unnamed = formatAddress({ path: basename(project), session: hasNamesake ? shortId(id) : undefined });
  return (machine ? `${machine}:` : "") + notTheUser(name ?? unnamed, "agent");
}

/** Whether one of these sessions is another that would go by the same folder's name as this one. */
export function hasNamesakeAmong(peers: Peer[], self: Pick<Peer, "id" | "name" | "project">): boolean {
  const isAlike = (peer: Peer): boolean =>
    peer.id !== self.id && !peer.name && basename(peer.project) === basename(self.project);
  return !self.name && peers.some(isAlike);
}

/**
 * A session's state in words. How long the state has lasted is added only once that is news, which by default is after
 * a minute.
 */
export function describeState({ state, detail, since = Date.now() }: Peer, showsAgeAfterMs = 60_000): string {
  const age = Date.now() - since >= showsAgeAfterMs ? ` for ${formatAge(since)}` : "";
  // A pause is worded as "paused until …".
  if (state === "paused" && detail) return age ? `${detail},${age} now` : detail;
  return `${state}${age}${detail ? `: ${detail}` : ""}`;
}

/** Whether mail for a session will arrive with no help from a person. */
export function takesMail({ state, asksUser }: Peer): boolean {
  return state === "idle" || state === "working" || !!asksUser;
}

export function describePeer(peer: Peer): string {
  return oneLine(`${nameOf(peer)} (id ${shortId(peer.id)}, ${describeState(peer)}) in ${peer.project}`);
}

/** Whether a session takes the mail in this project that is addressed to it. */
export function isAt(peer: Pick<Peer, "project" | "formerProjects">, project: string): boolean {
  return peer.project === project || !!peer.formerProjects?.includes(project);
}

/** The sessions that may take a message in this project with this `to` header. */
export function readersAt<Reader extends Peer>(project: string, to: string | undefined, peers: Reader[]): Reader[] {
  return peers.filter((peer) =>
    to ? isAt(peer, project) && answersTo(peer, to) : peer.project === project || peer.pool === project,
  );
}

function recordNameOf({ id, owner }: Pick<PeerRecord, "id" | "owner">): string {
  return `${owner.pid}-${recordName(owner.host + id)}`;
}

export class Presence {
  readonly leases: Leases;
  readonly #peers: Records<PeerRecord>;
  readonly #names: Records<RecentName>;
  readonly #clock: Clock;
  /** What each session of this process last said of itself, and the record that was written for that. */
  readonly #announced = new Map<string, { said: string; written: PeerRecord }>();

  constructor(peers: Records<PeerRecord>, names: Records<RecentName>, leases: Leases, clock: Clock) {
    this.leases = leases;
    this.#peers = peers;
    this.#names = names;
    this.#clock = clock;
  }

  /** Writes a session's record if something has changed. Returns the record as others see it. */
  announce(self: PeerRecord): PeerRecord {
    const name = recordNameOf(self);
    const last = this.#announced.get(name);
    if (last?.said === JSON.stringify(self) && this.#peers.renew(name)) return last.written;
    // The session may have been in its state since before this object was made, as after a reload, so the record on
    // disk is asked too.
    const before = last?.written ?? this.#peers.get(name);
    const written = {
      ...self,
      since: before?.state === self.state ? before.since : this.#clock.date(),
      release: VERSION,
    };
    this.#announced.delete(name);
    this.#peers.set(name, written);
    this.#announced.set(name, { said: JSON.stringify(self), written });
    return written;
  }

  withdraw(self: PeerRecord, file = recordNameOf(self)): void {
    const { name, project, isScript, owner, writer: leftBy = owner } = self;
    this.#announced.delete(file);
    try {
      const at = this.#clock.date();
      if (name && !isScript)
        this.#names.set(recordName(`${name.toLowerCase()}\n${project}`), { name, project, at, leftBy });
      this.#peers.delete(file);
    } catch {
      // The record names a dead process by then, and the next listing tries again.
    }
  }

  /** Returns the name that the agent's last conversation in this project has left behind. Each name is given out once. */
  takeNameLeftBy(agent: Owner, project: string): string | undefined {
    const running = this.#listOwn();
    const left = this.#names
      .all()
      .filter(([, { leftBy, project: where }]) => leftBy && where === project && isSameProcess(leftBy, agent))
      .sort(([, a], [, b]) => a.at - b.at);
    const [file, record] = left.at(-1) ?? [];
    if (!file || !record) return undefined;
    ifReadable(() => this.#names.set(file, { ...record, leftBy: undefined }));
    return running.some((peer) => answersTo(peer, record.name)) ? undefined : record.name;
  }

  /** The running sessions of this side, and those of other sides that share their projects or one of these. */
  list(...projects: string[]): PeerRecord[] {
    const own = this.#listOwn().filter(({ isScript }) => !isScript);
    const shared = new Set([...projects, ...own.map(({ project }) => project)]);
    const all = [...own, ...[...shared].flatMap((project) => this.leases.in(project))];
    return all.map((peer) => (hasNamesakeAmong(all, peer) ? { ...peer, hasNamesake: true } : peer));
  }

  /** Whether a session of this side is running. A script that waits for an answer counts too. */
  isRunning(id: string): boolean {
    return this.#listOwn().some((peer) => peer.id === id);
  }

  /** Whether the same conversation is open in another window, and has a run under way there. */
  isBusyElsewhere(self: Pick<PeerRecord, "id" | "owner">): boolean {
    const own = recordNameOf(self);
    const twins = this.#peers.names().filter((name) => name !== own && name.endsWith(own.slice(own.indexOf("-"))));
    return twins.some((name) => {
      const { busy, owner, helper } = this.#peers.get(name) ?? {};
      return !!busy && [owner, helper].every((each) => !each || lifeOf(each) === "alive");
    });
  }

  /** The projects in which a session of this name has ended lately. Call `list` first, which notices those that died. */
  recentlyNamed(name: string): RecentName[] {
    return this.#names.all().flatMap(([, record]) => (isSameName(record.name, name) ? record : []));
  }

  /** Lists the sessions of this side, and removes the records of those that have died. */
  #listOwn(): PeerRecord[] {
    const records = this.#peers.all().filter(([, record]) => Number.isInteger(record.owner?.pid));
    const statuses = statusesFor(records.map(([, record]) => record));
    return records.flatMap(([file, record]) => {
      const life = lifeOf(record.owner, statuses);
      if (life === "dead") this.withdraw(record, file);
      if (life !== "alive") return [];
      const { owner, helper, busy: isBusy } = record;
      // A session that is suspended, or has lost its helper, cannot update its record, so we work out its state here.
      const stuck = (cause: Obstacle): PeerRecord => {
        const blocked = describeReason({ code: cause, detail: owner.pid });
        const since = this.#peers.timeOf(file);
        return { ...record, ...sessionStateOf({ cause, blocked, isBusy }), cause, blocked, since };
      };
      if (statuses.get(owner.pid)?.state === "T") return stuck("suspended");
      if (helper && lifeOf(helper, statuses) === "dead") return stuck("helper died");
      return record.state ? record : { ...record, ...sessionStateOf({ blocked: record.blocked, isBusy }) };
    });
  }
}
