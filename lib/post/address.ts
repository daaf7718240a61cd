// Turns an address into a project and, if the address names one, a session. This code never guesses, and creates nothing.

import { basename, dirname, isAbsolute, join, sep } from "node:path";
import { inboxOf } from "../inbox/folder.ts";
import { repositoryOf } from "../inbox/git.ts";
import { isForeign } from "../inbox/screen.ts";
import type { RecentName } from "../ledger/presence.ts";
import { branchOf, describePeer, readersAt } from "../ledger/presence.ts";
import type { Peer } from "../ledger/states.ts";
import type { Team } from "../ledger/team.ts";
import { addressesOf } from "../ledger/team.ts";
import { type Address, ANY, EVERYONE, formatAddress, parseAddress, sessionPart } from "../message/address.ts";
import { answersTo, isSameName, isUser, shortId, USER } from "../message/names.ts";
import { groupBy, oneLine, suggest } from "../message/text.ts";
import { statOf } from "../store/door.ts";
import { folderAt, resolvePath } from "../store/files.ts";

export interface Target {
  project: string;
  /** The value for the `to` header. */
  to?: string;
  /** The running sessions that may take the message. */
  readers: Peer[];
  isUser?: boolean;
  /** The message is a reminder to its own sender. */
  isSelf?: boolean;
  /**
   * The other machine that the message is for. Until we have asked that machine to resolve the address `there`, `project`
   * is empty. Afterwards, `project` is a path on that machine.
   */
  machine?: string;
  there?: string;
  /** The key of a tray, if the message is a reply that is to wait in that tray until its asker collects it. */
  tray?: string;
  /** The message is for the first idle session of a repository. */
  isPool?: boolean;
  /** The message is an outcome that has nowhere to go, and is only kept among the discarded mail. */
  isDiscarded?: boolean;
  /** The message is an answer whose asker's folder has been deleted, so only the ledger keeps it. */
  hasGone?: boolean;
}

/** The folders and sessions that a sender can see, against which an address is resolved. */
export interface Directory {
  cwd: string;
  /** The sender's project, which the address `.` stands for. */
  project: string;
  /** The running sessions, other than the sender. */
  peers: Peer[];
  userDir?: string;
  /** The sender's repository, if it is in one. */
  team?: Team;
  /** The id of the session in whose shell the sender runs. */
  actsFor?: string;
  recentlyNamed(name: string): RecentName[];
}

export class AddressError extends Error {}

export function notAMachine(name: string): AddressError {
  return new AddressError(
    `"${oneLine(name)}" is not a machine. To reach it by ssh, add it to "machines" in inbox-monitor.json.`,
  );
}

/**
 * Returns the nearest folder, from `cwd` upward, that has a running session or an inbox that is not another user's. If
 * there is none, the project is `cwd`. The search never leaves a git repository. A worktree is a project of its own, even
 * inside its main checkout.
 */
export function projectAround(cwd: string, peers: Peer[]): string {
  const repository = repositoryOf(cwd);
  const worktree = repository && statOf(join(repository.gitDir, "commondir")) && repository.root;
  for (let dir = cwd; ; dir = dirname(dir)) {
    const inbox = statOf(inboxOf(dir));
    if (peers.some((peer) => peer.project === dir)) return dir;
    if (inbox && (dir === cwd || !isForeign(inbox.uid, process.getuid?.(), statOf(cwd)?.uid))) return dir;
    if (dir === worktree) return dir;
    if (dir === repository?.root || dirname(dir) === dir) return cwd;
  }
}

function refuse(problem: string, candidates: Peer[]): never {
  const listing = candidates.map((peer) => `\n- ${describePeer(peer)}`).join("");
  throw new AddressError(`${problem} ${listing ? `Running sessions:${listing}` : "No other session is running."}`);
}

/** The first word of the agent's kind, which is the part before any hyphen. */
function shortKindOf({ agent }: Peer): string | undefined {
  return agent?.split("-")[0];
}

/**
 * Whether `typed` may be a misspelling of `choice`. The branches of a team often share all but one word, so we compare
 * only the words that differ.
 */
function isNearSpelling(typed: string, choice: string): boolean {
  const wordsOf = (text: string): string[] => text.toLowerCase().split(/[/_-]/);
  const without = (text: string, other: string): string =>
    wordsOf(text)
      .filter((word) => !wordsOf(other).includes(word))
      .join("");
  const typedPart = without(typed, choice);
  const choicePart = without(choice, typed);
  return typedPart === choicePart || suggest(typedPart, [choicePart]) !== "";
}

function suggestion(typed: string, peers: Peer[], more: string[] = []): string {
  const choices = peers.flatMap((peer) => [peer.name ?? [], basename(peer.project), shortKindOf(peer) ?? []].flat());
  return suggest(
    typed,
    [...choices, ...more].filter((choice) => isNearSpelling(typed, choice)),
  );
}

/** The project that a branch, or the name of a worktree's folder, stands for in the sender's repository. */
function worktreeCalled(address: string, { team, peers }: Directory): string | undefined {
  const [root, ...others] = team?.roots.filter((each) => addressesOf(each).includes(address)) ?? [];
  if (others.length > 0)
    refuse(`"${address}" is ambiguous; use one of the paths ${[root, ...others].join(", ")}.`, peers);
  if (!root || peers.some(({ project }) => project === root)) return root;
  // An agent that was started in a subfolder of the worktree reads only the inbox of that subfolder.
  const below = peers
    .map(({ project }) => project)
    .filter((project) => project.startsWith(root + sep) && repositoryOf(project)?.root === root);
  const [only = root, another] = new Set(below);
  if (another)
    refuse(
      `"${address}" is ambiguous; use an id.`,
      peers.filter(({ project }) => below.includes(project)),
    );
  return only;
}

function poolOf({ team, peers, actsFor, project }: Directory): Target {
  if (!team)
    throw new AddressError(`"${ANY}" means the first idle session of this git repository, and ${project} is in none.`);
  const readers = readersAt(team.pool, undefined, peers).filter(({ id }) => id !== actsFor);
  return { project: team.pool, readers, isPool: true };
}

function wholeProject(project: string, peers: Peer[]): Target {
  return { project, readers: readersAt(project, undefined, peers) };
}

/**
 * The target for an address that names one session. Mail that is sent to a name is for whichever session has that name
 * next. Mail that is sent to an id is for that session alone.
 */
function oneSession(address: string, called: string, [peer, ...others]: [Peer, ...Peer[]], isReply: boolean): Target {
  // One session can be open in two processes.
  if (!isReply && others.some(({ id }) => id !== peer.id))
    refuse(`"${address}" is ambiguous; use an id.`, [peer, ...others]);
  const name = oneLine(peer.name ?? "");
  const byName = name !== "" && isSameName(name, called) && sessionPart(name) === name;
  return { project: peer.project, to: byName ? name : shortId(peer.id), readers: [peer, ...others] };
}

function isFilled<Item>(items: Item[]): items is [Item, ...Item[]] {
  return items.length > 0;
}

export function folderOf(path: string, { cwd, project }: Pick<Directory, "cwd" | "project">): string | undefined {
  return /^\.[\\/]?$/.test(path) ? project : folderAt(resolvePath(cwd, path));
}

/** Returns one target for each session that `*` or `path#*` stands for. Returns undefined for any other address. */
export function resolveBroadcast({ text, path, session }: Address, directory: Directory): Target[] | undefined {
  if (session !== EVERYONE) return undefined;
  const { readers } = path ? resolveAddress(parseAddress(path), directory) : { readers: directory.peers };
  if (readers.length === 0) refuse(`Nothing was sent, since "${text}" stands for nobody.`, directory.peers);
  const sessions = groupBy(readers, ({ id }) => id).values();
  return [...sessions].map((windows) => ({
    project: windows[0].project,
    to: shortId(windows[0].id),
    readers: windows,
  }));
}

/**
 * Turns an address into a target, or throws an `AddressError`. With `isReply`, the session that is named need not be
 * running.
 */
export function resolveAddress(parsed: Address, directory: Directory, isReply = false): Target {
  const { peers } = directory;
  const { text: address, isPath, path, session: to } = parsed;
  const { machine, there = "" } = parsed;
  if (machine && (there === "" || parseAddress(there).session === EVERYONE))
    throw new AddressError(`"${address}" must name one session or project on ${machine}, such as ${machine}:api.`);
  if (machine) return { machine, there, project: "", readers: [] };
  if (address === "") refuse("No target was given.", peers);
  const { userDir } = directory;
  if (userDir && (isUser(address) || address === userDir)) return { project: userDir, readers: [], isUser: true };
  const folder = folderOf(address, directory);
  const isInUse = (dir: string): boolean => !!statOf(inboxOf(dir)) || peers.some((peer) => peer.project === dir);
  // A branch such as `docs/api` can also be the path of a subfolder, which nobody reads.
  if (isPath && folder) return wholeProject((!isInUse(folder) && worktreeCalled(address, directory)) || folder, peers);
  // A session chooses its own name, and so does the writer of a lease. A name that looks like `<path>#<session>` must not
  // capture the mail for that address, so a real path wins over a name.
  const project =
    path && (folderOf(path, directory) ?? (to === undefined ? undefined : worktreeCalled(path, directory)));
  const isCalledSo = (peer: Peer): boolean => answersTo(peer, address);
  const hasFolderAndId = (peer: Peer): boolean =>
    !isPath && basename(peer.project) === path && answersTo(peer, to ?? "", "id");
  const named = isPath && project ? [] : peers.filter((peer) => isCalledSo(peer) || hasFolderAndId(peer));
  if (isFilled(named)) return oneSession(address, address, named, isReply);

  if (project && to && isUser(to))
    refuse(
      `"${USER}" is always the person. Address a session of that name by its id.`,
      wholeProject(project, peers).readers,
    );
  if (project && to !== undefined) {
    const { readers } = wholeProject(project, peers);
    const matches = to ? readersAt(project, to, peers) : [];
    if (isFilled(matches)) return oneSession(address, to, matches, isReply);
    if (isReply) return { project, to, readers };
    // With nobody running there, the name may be that of a session yet to start.
    const isKnown = readers.length === 0 || directory.recentlyNamed(to).some((recent) => recent.project === project);
    if (!isKnown) refuse(`No session called "${to}" is running in ${project}.${suggestion(to, readers)}`, readers);
    return { project, to, readers: [] };
  }

  const worktree = worktreeCalled(address, directory);
  if (worktree) return wholeProject(worktree, peers);

  // A bare word is a path only if it has an inbox already, or a typo could post into any subfolder.
  const alike = peers.map((peer) => peer.project).filter((path) => isSameName(basename(path), address));
  const exact = alike.filter((path) => basename(path) === address);
  const projects = new Set(exact.length > 0 ? exact : alike);
  if (folder && statOf(inboxOf(folder))?.isDirectory()) projects.add(folder);
  const recent = directory
    .recentlyNamed(address)
    .map((named) => named.project)
    .filter(folderAt);
  const [only, another] = projects.size > 0 ? projects : recent;
  if (another && !isReply) {
    const choices = projects.size > 0 ? [...projects] : recent.map((path) => formatAddress({ path, session: address }));
    refuse(`"${address}" is ambiguous; use one of the paths ${choices.join(", ")}.`, peers);
  }
  if (only) return projects.size > 0 ? wholeProject(only, peers) : { project: only, to: address, readers: [] };
  if (address === ANY) return poolOf(directory);
  const described = peers.filter((peer) => [peer.agent, shortKindOf(peer), branchOf(peer)].includes(address));
  if (isFilled(described)) return oneSession(address, "", described, false);
  const [, unlisted] = /^(\w[\w.@-]+):/.exec(address) ?? [];
  if (unlisted) throw notAMachine(unlisted);
  const ofTeam = directory.team?.roots.flatMap(addressesOf) ?? [];
  const hint = suggestion(address, peers, ofTeam);
  const mayBeBranch = directory.team && !/^[.~]/.test(address) && !isAbsolute(address);
  const noBranch = mayBeBranch ? ", and no worktree of this repository has such a branch" : "";
  if (isPath) refuse(`There is no folder "${address}"${noBranch}.${hint}`, peers);
  refuse(`No running session or project is called "${address}"${noBranch}.${hint}`, peers);
}
