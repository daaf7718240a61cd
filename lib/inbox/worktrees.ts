// The worktrees of a git repository, which are read from its files. A project's `.git` may have been planted, so a folder
// counts as a worktree only if it and the repository each name the other.

import { basename, dirname, join, resolve, sep } from "node:path";
import { namesIn, readBytes, statOf } from "../store/door.ts";
import { folderAt, ifReadable } from "../store/files.ts";
import { repositoryOf } from "./git.ts";

export interface Worktrees {
  /** The git dir that the worktrees share. It identifies the repository. */
  commonDir: string;
  /** The real path of each worktree, starting with the main checkout. */
  roots: string[];
}

const MAX_WORKTREES = 1000;

/** The path that one of git's small files holds, which is relative to that file's folder. */
function pathIn(dir: string, name: string): string | undefined {
  const file = join(dir, name);
  return ifReadable(() => (statOf(file)?.isFile() ? resolve(dir, readBytes(file, 4096).toString().trim()) : undefined));
}

/** Returns the real path of `root`, if that is the top of a checkout whose git dir is `gitDir`. */
function confirmed(root: string, gitDir: string): string[] {
  const real = folderAt(root);
  const repository = real ? ifReadable(() => repositoryOf(real)) : undefined;
  return real && repository?.root === real && folderAt(repository.gitDir) === gitDir ? [real] : [];
}

/** Returns the worktrees of the repository that holds a folder, or nothing outside a repository. */
export function worktreesAround(folder: string): Worktrees | undefined {
  const repository = ifReadable(() => repositoryOf(folder));
  const gitDir = repository && folderAt(repository.gitDir);
  if (!repository || !gitDir) return undefined;
  const { root } = repository;
  const commonDir = folderAt(pathIn(gitDir, "commondir") ?? gitDir) ?? gitDir;
  const names = ifReadable(() => namesIn(join(commonDir, "worktrees"), MAX_WORKTREES)) ?? [];
  const linked = names.sort().flatMap((name) => {
    const own = join(commonDir, "worktrees", name);
    const dotGit = pathIn(own, "gitdir");
    return dotGit ? confirmed(dirname(dotGit), own) : [];
  });
  const roots = [...(basename(commonDir) === ".git" ? confirmed(dirname(commonDir), commonDir) : []), ...linked];
  // The folder that holds a bare repository belongs to it, although it is no worktree.
  const belongs = roots.includes(root) || commonDir.startsWith(root + sep);
  return belongs ? { commonDir, roots } : { commonDir: join(root, ".git"), roots: [root] };
}
