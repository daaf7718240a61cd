// Turns an address into a project and, if it names one, a session. It never guesses, and creates nothing.
import { basename } from "node:path";
import { answersTo, shortId } from "../message/names.ts";
import { oneLine } from "../message/text.ts";
import { inboxOf } from "../sources/inbox/folder.ts";
import { folderAt, resolvePath } from "../store/files.ts";
import type { Peer } from "./presence.ts";

export interface Target {
  project: string;
  /** The value for the `to` header. */
  to?: string;
  /** The running sessions that may take the message. */
  readers: Peer[];
}

export class AddressError extends Error {}

export function describePeer({ id, name, project, busy, blocked }: Peer): string {
  const state = [busy ? "busy" : "idle", blocked].filter(Boolean).join(", ");
  return oneLine(`${name ?? basename(project)} (id ${shortId(id)}, ${state}) in ${project}`);
}

function refuse(problem: string, candidates: Peer[]): never {
  const listing = candidates.map((peer) => `\n- ${describePeer(peer)}`).join("");
  throw new AddressError(`${problem} ${listing ? `Running sessions:${listing}` : "No other session is running."}`);
}

function wholeProject(project: string, peers: Peer[]): Target {
  return { project, readers: peers.filter((peer) => peer.project === project) };
}

function oneSession(address: string, [peer, ...others]: [Peer, ...Peer[]]): Target {
  if (others.length > 0) refuse(`"${address}" is ambiguous; use an id.`, [peer, ...others]);
  return { project: peer.project, to: shortId(peer.id), readers: [peer] };
}

function isFilled<Item>(items: Item[]): items is [Item, ...Item[]] {
  return items.length > 0;
}

/** `peers` leaves out the sender. The session that a reply is for may have gone. */
export function resolveAddress(text: string, cwd: string, peers: Peer[], isReply = false): Target {
  const address = text.trim();
  if (address === "") refuse("No target was given.", peers);
  const named = peers.filter((peer) => answersTo(peer, address));
  const isPath = /^[.~]|[\\/]/.test(address);
  const folder = folderAt(resolvePath(cwd, address));
  if (isPath && folder) return wholeProject(folder, peers);

  const hash = address.lastIndexOf("#");
  const project = hash > 0 && folderAt(resolvePath(cwd, address.slice(0, hash)));
  if (project && !isFilled(named)) {
    const to = address.slice(hash + 1);
    const { readers } = wholeProject(project, peers);
    const matches = readers.filter((peer) => answersTo(peer, to));
    if (isFilled(matches)) return oneSession(address, matches);
    // With nobody running there, the name may be that of a session yet to start.
    if (readers.length > 0 && !isReply) refuse(`No session called "${to}" is running in ${project}.`, readers);
    return { project, to, readers };
  }
  if (isFilled(named)) return oneSession(address, named);

  // A bare word is a path only if it has an inbox already, or a typo could post into any subfolder.
  const projects = new Set(peers.map((peer) => peer.project).filter((path) => basename(path) === address));
  if (folder && folderAt(inboxOf(folder))) projects.add(folder);
  const [only, another] = projects;
  if (another) refuse(`"${address}" is ambiguous; use one of the paths ${[...projects].join(", ")}.`, peers);
  if (only) return wholeProject(only, peers);
  refuse(isPath ? `There is no folder "${address}".` : `No running session or project is called "${address}".`, peers);
}
