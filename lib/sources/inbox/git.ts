// What git knows of an inbox. Mail runs as the user's prompt, so a repository must not be able to send any.
import { execFile } from "node:child_process";
import { realpathSync, statSync } from "node:fs";
import { dirname, join, parse, relative, resolve, sep } from "node:path";
import { promisify } from "node:util";
import { steadyNow } from "../../delivery/clock.ts";
import { causeOf, oneLine } from "../../message/text.ts";
import { readBytes, statOf } from "../../store/door.ts";
import { versionOf } from "../../store/files.ts";
import { findProgram } from "../../store/platform.ts";

export type GitView =
  /** `tracks` takes a path relative to the inbox. */
  | { state: "known"; tracks(path: string): boolean }
  /** Git writes files before its index, so a file that looks untracked now may not be. */
  | { state: "locked"; lock: string; since: number }
  | { state: "failed"; cause: string };

interface Repository {
  root: string;
  gitDir: string;
}

const TIMEOUT_MS = 10_000;

/** The repository that holds `dir`. In a worktree or submodule, `.git` is a file that names the git dir. */
export function repositoryOf(dir: string): Repository | undefined {
  const dotGit = join(dir, ".git");
  const stats = statSync(dotGit, { throwIfNoEntry: false });
  const pointer = stats?.isFile() ? readBytes(realpathSync(dotGit), 4096).toString() : "";
  if (pointer.startsWith("gitdir:")) return { root: dir, gitDir: resolve(dir, pointer.slice("gitdir:".length).trim()) };
  if (stats?.isDirectory() && statOf(join(dotGit, "HEAD"))) return { root: dir, gitDir: dotGit };
  return dirname(dir) === dir ? undefined : repositoryOf(dirname(dir));
}

/** `index` names a file to read in place of the repository's index. */
async function listTracked(root: string, inbox: string, index?: string, ...more: string[]): Promise<GitView> {
  const folders = relative(root, inbox).split(sep).filter(Boolean);
  // Git starts from the root: below it, tracked files could pass for a bare repository that tracks nothing.
  // fsmonitor names a program to run, and a file system that ignores case may spell the folders another way.
  const args = [
    "-C",
    root,
    "-c",
    "core.fsmonitor=false",
    // Root in a container works in somebody else's repository, which git would refuse.
    ...(process.getuid?.() === 0 ? ["-c", `safe.directory=${root}`] : []),
    "ls-files",
    "-z",
    ...more,
    `:(literal,icase)${folders.join("/")}`,
  ];
  // GIT_DIR and its kin would point git elsewhere.
  const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !/^GIT_(?!CONFIG)/.test(name)));
  const options = {
    cwd: parse(root).root,
    env: { ...env, GIT_INDEX_FILE: index },
    timeout: TIMEOUT_MS,
    maxBuffer: Infinity,
  };
  try {
    const git = findProgram("git");
    if (!git) return { state: "failed", cause: "git is not installed" };
    const { stdout } = await promisify(execFile)(git, args, options);
    const paths = stdout.normalize().split("\0");
    const tracked = new Set(paths.map((path) => path.split("/").slice(folders.length).join("/")));
    // An ancestor that is tracked as one entry is a submodule.
    const tracks = (path: string): boolean => tracked.has(path) || (path.includes("/") && tracks(dirname(path)));
    return { state: "known", tracks: (path) => tracks(path.normalize()) };
  } catch (error) {
    const complaint = (error as { stderr?: string }).stderr?.split("\n")[0];
    return { state: "failed", cause: complaint ? oneLine(complaint) : causeOf(error) };
  }
}

/** Runs git only when the index has changed. Ask after listing the files, so that the answer covers them. */
export class GitIndex {
  readonly #inbox: string;
  readonly #cached = new Map<string | undefined, { version: string; view: GitView; until: number }>();

  constructor(inbox: string) {
    this.#inbox = inbox;
  }

  async view(): Promise<GitView> {
    const inbox = realpathSync(this.#inbox);
    const repository = repositoryOf(inbox);
    if (!repository) return { state: "known", tracks: () => false };
    const { gitDir } = repository;
    const lock = join(gitDir, "index.lock");
    const locked = statOf(lock);
    const waiting: GitView = { state: "locked", lock, since: locked?.mtimeMs ?? 0 };
    // The lock stays empty while git writes files. Then it is given the next index, and a commit runs its hooks.
    if (locked?.size === 0) return waiting;
    const current = await this.#listed(repository, inbox, versionAt(join(gitDir, "index")));
    if (!locked || current.state !== "known") return current;
    const next = await this.#listed(repository, inbox, versionOf(lock, locked), lock);
    if (next.state !== "known" || versionAt(lock) !== versionOf(lock, locked)) return waiting;
    return { state: "known", tracks: (path) => current.tracks(path) || next.tracks(path) };
  }

  async #listed({ root, gitDir }: Repository, inbox: string, version: string, index?: string): Promise<GitView> {
    const cached = this.#cached.get(index);
    if (cached?.version === version && steadyNow() < cached.until) return cached.view;
    // After a reset, files that came with a pull are in no index, but still in the commit that it left.
    const withFormer =
      !index && statOf(join(gitDir, "ORIG_HEAD")) && (await listTracked(root, inbox, index, "--with-tree=ORIG_HEAD"));
    const view = withFormer && withFormer.state === "known" ? withFormer : await listTracked(root, inbox, index);
    this.#cached.set(index, { version, view, until: view.state === "failed" ? steadyNow() + TIMEOUT_MS : Infinity });
    return view;
  }
}

function versionAt(path: string): string {
  const stats = statOf(path);
  return stats ? versionOf(path, stats) : path;
}

/** The branch that is checked out around this folder, if any. */
export function branchAt(folder: string): string | undefined {
  try {
    const { gitDir } = repositoryOf(folder) ?? {};
    const head = gitDir ? readBytes(join(gitDir, "HEAD"), 1024).toString() : "";
    return /^ref: refs\/heads\/(?!\.invalid$)(.+)$/m.exec(head)?.[1];
  } catch {
    return undefined;
  }
}
