// A repository is a team. Each of its worktrees has an inbox, and the team has a pool: a private inbox in the agent dir,
// in which mail for `any` waits for the first idle session.

import { basename, join, sep } from "node:path";
import { branchAt } from "../inbox/git.ts";
import { worktreesAround } from "../inbox/worktrees.ts";
import { ANY } from "../message/address.ts";
import { digest } from "../store/files.ts";

export interface Team {
  /** The folder whose inbox is the pool. */
  pool: string;
  /** The real path of each worktree. */
  roots: string[];
}

interface HasStateDir {
  stateDir: string;
}

export function poolsDir({ stateDir }: HasStateDir): string {
  return join(stateDir, "pools");
}

export function isPool(home: HasStateDir, project: string): boolean {
  return project.startsWith(poolsDir(home) + sep);
}

/**
 * Returns the team of the repository that holds a folder, or nothing outside a repository. Reports call a project by
 * its folder's name, so a pool's folder is called `any`.
 */
export function teamAround(home: HasStateDir, folder: string): Team | undefined {
  const worktrees = worktreesAround(folder);
  return worktrees && { pool: join(poolsDir(home), digest(worktrees.commonDir), ANY), roots: worktrees.roots };
}

/** The addresses of a worktree: its branch, if it has one checked out, and its folder's name. */
export function addressesOf(root: string): string[] {
  return [...new Set([branchAt(root) ?? [], basename(root)].flat())];
}
