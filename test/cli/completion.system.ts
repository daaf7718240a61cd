// Presses Tab in the real shells.

import assert from "node:assert/strict";
import { existsSync, mkdirSync, symlinkSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { commitAll, git, write } from "../support/scratch.ts";
import { CLI, world } from "../support/world.ts";

const SHELLS = {
  bash: [["--norc"], "source <(pi-inbox completion bash)"],
  zsh: [["-f"], "source <(pi-inbox completion zsh)"],
  fish: [["--no-config", "-C", "set fish_autosuggestion_enabled 0"], "pi-inbox completion fish | source"],
};

for (const [name, [args, load]] of Object.entries(SHELLS)) {
  test(`${name} completes commands, flags, addresses, ids and paths, and a file's name stays text`, async (t) => {
    const w = await world(t);
    const bin = join(w.home, "bin");
    mkdirSync(bin);
    symlinkSync(CLI, join(bin, "pi-inbox"));
    write(join(w.project.dir, "notes.txt"), "notes");
    commitAll(w.project.dir);
    git(w.project.dir, "worktree", "add", "../shop-pay", "-b", "feat/pay");
    utimesSync(w.project.drop("a b: $(touch ran).md"), 1, 1);
    const id = (await w.cli(["ask", "user", "Ship it?", "--no-wait"])).stdout.trim();
    const shell = w.terminal([name, ...args], { env: { PATH: `${bin}:${w.env.PATH}` }, columns: 150 });
    const enter = (line) => {
      shell.type(line);
      shell.press("Enter");
    };
    enter(`${load}; echo loaded | tr l L`);
    await shell.shows(/Loaded/);
    for (const [typed, completed] of [
      ["doc", "doctor"],
      ["log --gr", "log --grep"],
      ["send fe", "send feat/pay"],
      ["reply ", `reply ${id}`],
      ["send user --attach no", "send user --attach notes.txt"],
    ]) {
      shell.type(`pi-inbox ${typed}`);
      shell.press("Tab");
      await shell.shows(new RegExp(`pi-inbox ${completed}`));
      shell.press("C-u");
    }
    shell.type("pi-inbox release a");
    shell.press("Tab");
    await shell.shows(/ran\\?\)\.md/);
    shell.press("Enter");
    await shell.shows(/Released a b: \$\(touch ran\)\.md/);
    assert.equal(existsSync(join(w.project.dir, "ran")), false);
  });
}
