// A repository with worktrees, in a simulated world.

import { join } from "node:path";
import { commitAll, git, Project, write } from "./scratch.ts";
import { simulate } from "./simulated.ts";

/** The main checkout is `shop`. `worktree("pay")` adds the folder `shop-pay` with the branch `feat/pay`. */
export function simulateTeam(t, settings) {
  const w = simulate(t, settings);
  const main = w.newProject("shop");
  write(join(main.dir, "README.md"), "A shop.");
  commitAll(main.dir);
  w.project = main;
  const worktree = (name, branch = `feat/${name}`) => {
    git(main.dir, "worktree", "add", `../shop-${name}`, "-b", branch);
    return new Project(join(w.dir, `shop-${name}`));
  };
  return { w, main, worktree };
}
