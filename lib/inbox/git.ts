// What git knows of an inbox. Mail runs as the user's prompt, so a repository must not be able to send any.

import type { ExecFileOptionsWithStringEncoding } from "node:child_process";
import { existsSync, realpathSync, statSync } from "node:fs";
import { basename, dirname, join, parse, relative, resolve, sep } from "node:path";
import { promisify } from "node:util";
import type { Clock } from "../delivery/clock.ts";
import { causeOf, oneLine } from "../message/text.ts";
import { INBOX, readBytes, statOf } from "../store/door.ts";
import { versionOf } from "../store/files.ts";
import { findProgram } from "../store/platform/programs.ts";
import { childProcess } from "../store/platform/system.mjs";

export type GitView =
  /** `tracks` takes a path relative to the inbox. */
  | { state: "known"; tracks(path: string): boolean }
  /** Git writes files before its index, so a file that looks untracked now may not be. */
  | { state: "locked"; lock: string; since: number }
  | { state: "failed"; cause: string };

type GitOptions = ExecFileOptionsWithStringEncoding;

interface Repository {
  root: string;
  gitDir: string;
}

const TIMEOUT_MS = 10_000;
const MAX_OUTPUT_BYTES = 256 * 1024 * 1024;
/** A repository that uses reftable keeps its references in a database, and this file changes whenever one of them does. */
const REFTABLE = join("reftable", "tables.list");
/** The places where git may keep ORIG_HEAD, which is the commit that the last reset left. */
const FORMER_HEAD = ["ORIG_HEAD", REFTABLE];

/** NTFS also knows a folder by a short name such as `CLAUDE~1`, and git can check a file out into the inbox by that name. */
const SHORT_NAMED = "*~[0-9]/*";

/** The repository that holds `dir`. In a worktree or submodule, `.git` is a file that names the git dir. */
export function repositoryOf(dir: string): Repository | undefined {
  const dotGit = join(dir, ".git");
  // A project's `.git` may be a link, which git follows too. One that leads nowhere is no repository.
  const stats = basename(dir) === INBOX ? statOf(dotGit) : existsSync(dotGit) ? statSync(dotGit) : undefined;
  const pointer = stats?.isFile() ? readBytes(realpathSync(dotGit), 4096).toString() : "";
  if (pointer.startsWith("gitdir:")) return { root: dir, gitDir: resolve(dir, pointer.slice("gitdir:".length).trim()) };
  if (stats?.isDirectory() && statOf(join(dotGit, "HEAD"))) return { root: dir, gitDir: dotGit };
  return dirname(dir) === dir ? undefined : repositoryOf(dirname(dir));
}

/**
 * How to run git so that it starts no other program and fetches nothing, whatever the repository's settings say. Those
 * settings lie in the project's folder, so a container or an archive may have written them.
 */
function gitCommand(root: string, words: string[], index?: string): [program: string, args: string[], GitOptions] {
  const program = findProgram("git");
  if (!program) throw new Error("git is not installed");
  // Root in a container works in somebody else's repository, which git would refuse.
  const settings = ["core.fsmonitor=", ...(process.getuid?.() === 0 ? [`safe.directory=${root}`] : [])];
  // Variables such as GIT_DIR are dropped, because they would point git at another repository.
  const inherited = Object.entries(process.env).filter(([name]) => !/^GIT_(?!CONFIG)/.test(name));
  // Git would fetch an object that a partial clone lacks. GIT_NO_LAZY_FETCH forbids that, and an older git, which
  // ignores that variable, is stopped by the empty GIT_ALLOW_PROTOCOL.
  const env = {
    ...Object.fromEntries(inherited),
    GIT_NO_LAZY_FETCH: "1",
    GIT_ALLOW_PROTOCOL: "",
    GIT_INDEX_FILE: index,
  };
  return [
    program,
    // Git starts from the repository's root, because in a folder below the root, tracked files could pass for a bare
    // repository that tracks nothing.
    ["--no-pager", "-C", root, ...settings.flatMap((setting) => ["-c", setting]), ...words],
    {
      cwd: parse(root).root,
      env,
      windowsHide: true,
      encoding: "utf8",
      timeout: TIMEOUT_MS,
      maxBuffer: MAX_OUTPUT_BYTES,
    },
  ];
}

/** The tracked paths that match a pathspec. `index` names a file to read in place of the repository's index. */
async function tracked(root: string, pathspecs: string[], index?: string, ...more: string[]): Promise<string[][]> {
  const { stdout } = await promisify(childProcess().execFile)(
    ...gitCommand(root, ["ls-files", "-z", ...more, ...pathspecs], index),
  );
  return stdout
    .normalize()
    .split("\0")
    .map((path) => path.split("/"));
}

/** Returns the pathspec for all that is below `dir`, and how many folders lead there from the root. */
function pathspecOf(root: string, dir: string): { pathspec: string; depth: number } {
  const folders = relative(root, dir).split(sep).filter(Boolean);
  // A file system that ignores case may spell the folders another way.
  return { pathspec: `:(literal,icase)${folders.join("/")}`, depth: folders.length };
}

async function listTracked(root: string, inbox: string, index?: string, ...more: string[]): Promise<GitView> {
  try {
    const { pathspec, depth } = pathspecOf(root, inbox);
    const paths = await tracked(root, [pathspec, SHORT_NAMED], index, ...more);
    const files = new Set(paths.map((names) => names.slice(depth).join("/")));
    // We name `.read` and the folders in it ourselves, and the disk may take another spelling for the same folder.
    const nested = new Set(paths.flatMap((names) => (names.length > depth + 1 ? names.at(-1)?.toLowerCase() : [])));
    const tracks = (names: string[]): boolean =>
      files.has(names.join("/")) ||
      // An ancestor that is tracked as one entry is a submodule.
      (names.length > 1 && (nested.has(names.at(-1)?.toLowerCase()) || tracks(names.slice(0, -1))));
    return { state: "known", tracks: (path) => tracks(path.normalize().split(sep)) };
  } catch (error) {
    const complaint = (error as { stderr?: string }).stderr?.split("\n")[0];
    return { state: "failed", cause: complaint ? oneLine(complaint) : causeOf(error) };
  }
}

/** The entries of a folder that git tracks, or below which it tracks something. If git cannot say, there are none. */
export async function trackedEntriesOf(dir: string): Promise<Set<string>> {
  const { root } = repositoryOf(dir) ?? {};
  if (!root) return new Set();
  const { pathspec, depth } = pathspecOf(root, dir);
  const paths = await tracked(root, [pathspec]).catch(() => []);
  return new Set(paths.flatMap((names) => names[depth] ?? []));
}

/**
 * Says which files of an inbox git tracks, and runs git only when its index has changed. Call `view` after listing the
 * files, so that the answer covers them.
 */
export class GitIndex {
  readonly #inbox: string;
  readonly #cached = new Map<string | undefined, { version: string; view: GitView; until: number }>();

  readonly #clock: Clock;

  constructor(inbox: string, clock: Clock) {
    this.#inbox = inbox;
    this.#clock = clock;
  }

  async view(): Promise<GitView> {
    const inbox = join(realpathSync(dirname(this.#inbox)), INBOX);
    const repository = statOf(inbox)?.isDirectory() && repositoryOf(inbox);
    if (!repository) return { state: "known", tracks: () => false };
    const { gitDir } = repository;
    const lock = join(gitDir, "index.lock");
    const locked = statOf(lock);
    const waiting: GitView = { state: "locked", lock, since: locked?.mtimeMs ?? 0 };
    // The lock file stays empty while git writes files. Git then writes the next index into the lock file, and a commit
    // runs its hooks while that is still there.
    if (locked?.size === 0) return waiting;
    const version = ["index", ...FORMER_HEAD].map((name) => versionAt(join(gitDir, name))).join();
    const current = await this.#listed(repository, inbox, version);
    if (!locked || current.state !== "known") return current;
    const next = await this.#listed(repository, inbox, versionOf(lock, locked), lock);
    if (next.state !== "known" || versionAt(lock) !== versionOf(lock, locked)) return waiting;
    return { state: "known", tracks: (path) => current.tracks(path) || next.tracks(path) };
  }

  async #listed({ root, gitDir }: Repository, inbox: string, version: string, index?: string): Promise<GitView> {
    const cached = this.#cached.get(index);
    if (cached?.version === version && this.#clock.now() < cached.until) return cached.view;
    // After a reset, files that came with a pull are in no index, but they are still in ORIG_HEAD, the commit that the
    // reset left.
    const hasFormer = !index && FORMER_HEAD.some((name) => statOf(join(gitDir, name)));
    const withFormer = hasFormer && (await listTracked(root, inbox, index, "--with-tree=ORIG_HEAD"));
    const view = withFormer && withFormer.state === "known" ? withFormer : await listTracked(root, inbox, index);
    this.#cached.set(index, {
      version,
      view,
      until: view.state === "failed" ? this.#clock.now() + TIMEOUT_MS : Infinity,
    });
    return view;
  }
}

function versionAt(path: string): string {
  const stats = statOf(path);
  return stats ? versionOf(path, stats) : path;
}

/** For each repository that uses reftable, what git last said of its HEAD. */
const heads = new Map<string, { version: string; head: string }>();

function headOf({ root, gitDir }: Repository): string {
  if (!statOf(join(gitDir, REFTABLE))) return readBytes(join(gitDir, "HEAD"), 1024).toString();
  const version = versionAt(join(gitDir, REFTABLE));
  if (heads.get(gitDir)?.version !== version)
    heads.set(gitDir, {
      version,
      head: `ref: ${childProcess().spawnSync(...gitCommand(root, ["symbolic-ref", "-q", "HEAD"])).stdout}`,
    });
  return heads.get(gitDir)?.head ?? "";
}

/** The branch that is checked out around this folder, if any. */
export function branchAt(folder: string): string | undefined {
  try {
    const repository = repositoryOf(folder);
    return repository && /^ref: refs\/heads\/(.+)$/m.exec(headOf(repository))?.[1];
  } catch {
    return undefined;
  }
}
