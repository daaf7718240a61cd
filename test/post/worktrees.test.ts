// A branch, or the name of a worktree's folder, is an address from anywhere in the repository.

import assert from "node:assert/strict";
import { existsSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { needs } from "../support/platform.ts";
import { git, write } from "../support/scratch.ts";
import { SPECS } from "../support/simulated.ts";
import { simulateTeam } from "../support/team.ts";

test("mail to a branch or a worktree's folder waits there until its agent starts", needs("git"), async (t) => {
  const { w, main, worktree } = simulateTeam(t);
  const [pay, api] = [worktree("pay"), worktree("api")];
  const below = join(api.dir, "src");
  mkdirSync(below);
  for (const to of ["feat/pay", "shop-pay"])
    assert.equal((await w.cli(["send", to, `for ${to}`], { cwd: below })).status, 0);
  await w.cli(["send", "main", "for main"], { cwd: pay.dir });
  assert.deepEqual([pay.waiting().length, main.waiting().length, api.waiting().length], [2, 1, 0]);
  assert.match(await (await w.start(SPECS[0], { project: pay })).woken(), /for feat\/pay.*for shop-pay/s);
});

test(
  "mail for later that is sent to a branch reaches the conversation that is there by then",
  needs("git"),
  async (t) => {
    const { w, worktree } = simulateTeam(t);
    const agent = await w.start(SPECS[0], { project: worktree("pay") });
    await w.cli(["send", "feat/pay", "Rebase.", "--in", "15s"]);
    agent.id = "a-new-conversation";
    await agent.reopen();
    assert.match(await agent.woken(), /Rebase\./);
  },
);

test(
  "a branch reaches an agent in a subfolder of its worktree, and wins over a subfolder that nobody reads",
  needs("git"),
  async (t) => {
    const { w, main, worktree } = simulateTeam(t);
    const docs = worktree("docs", "docs/api");
    mkdirSync(join(main.dir, "docs", "api"), { recursive: true });
    const agent = await w.start(SPECS[0], { project: w.newProject("shop-docs/site") });
    assert.match(await agent.woken(() => w.cli(["send", "docs/api", "Describe it."])), /Describe it\./);
    assert.deepEqual(
      [existsSync(docs.inbox), existsSync(join(main.dir, "docs", "api", ".claude-inbox"))],
      [false, false],
    );
  },
);

test("an unknown branch sends nothing, and only a near spelling is suggested", needs("git"), async (t) => {
  const { w, main, worktree } = simulateTeam(t);
  const trees = [worktree("pay"), worktree("api")];
  await w.start(SPECS[0], { project: trees[1] });
  git(main.dir, "branch", "feat/old");
  const errorFor = async (to) => {
    const { status, stderr } = await w.cli(["send", to, "text"]);
    assert.deepEqual([status, /no worktree of this repository has such a branch/.test(stderr)], [4, true]);
    return /Did you mean (\S+)\?/.exec(stderr)?.[1];
  };
  const suggestions = [];
  for (const to of ["shop-ui", "feat/ui", "feat/old", "feat/pya", "shop-apj", "shopapi"])
    suggestions.push(await errorFor(to));
  assert.deepEqual(suggestions, [undefined, undefined, undefined, "feat/pay", "shop-api", "shop-api"]);
  assert.deepEqual(
    trees.flatMap((tree) => tree.waiting()),
    [],
  );
});

test(
  "a planted .git neither makes an outside folder a worktree, nor joins another repository's team",
  needs("git"),
  async (t) => {
    const { w, main, worktree } = simulateTeam(t);
    const [outside, archive] = [w.newProject("outside"), w.newProject("archive")];
    write(join(main.dir, ".git", "worktrees", "outside", "gitdir"), join(outside.dir, ".git"));
    write(join(main.dir, ".git", "worktrees", "outside", "HEAD"), "ref: refs/heads/feat/out\n");
    for (const to of ["feat/out", "outside"]) assert.equal((await w.cli(["send", to, "text"])).status, 4);
    worktree("pay");
    write(join(archive.dir, ".git"), `gitdir: ${join(main.dir, ".git")}`);
    assert.equal((await w.cli(["send", "feat/pay", "text"], { cwd: archive.dir })).status, 4);
    const stranger = await w.start(SPECS[0], { project: archive });
    await w.cli(["send", "any", "for the team"]);
    await stranger.idle();
    assert.deepEqual([stranger.runs, existsSync(outside.inbox)], [[], false]);
  },
);

test("doctor names a task that is unread in another worktree", needs("git"), async (t) => {
  const { w, worktree } = simulateTeam(t);
  worktree("pay");
  await w.start(SPECS[0], { project: worktree("api"), name: "api" });
  assert.equal((await w.cli(["doctor"])).status, 0);
  await w.cli(["ask", "feat/pay", "Build the payment form.", "--no-wait"]);
  const { status, stdout } = await w.cli(["doctor"]);
  assert.equal(status, 1);
  assert.match(stdout, /feat\/api · api \(idle\).*feat\/pay: No session .* Unread: \w{8} "Build the payment form\."/s);
});

test("doctor, log and list take a session's name or a branch for a project", needs("git"), async (t) => {
  const { w, worktree } = simulateTeam(t);
  const api = worktree("api");
  const agent = await w.start(SPECS[0], { project: api, name: "backend" });
  await agent.woken(() => w.cli(["send", "backend", "text", "-s", "for the backend"]));
  await agent.idle();
  await w.cli(["send", ".", "text", "-s", "for main"]);
  for (const called of ["backend", "feat/api", "shop-api"]) {
    assert.equal((await w.json(["doctor", called])).inbox, api.inbox);
    for (const command of ["log", "list"])
      assert.deepEqual(
        (await w.json([command, called])).map(({ subject }) => subject),
        ["for the backend"],
      );
  }
  assert.match((await w.cli(["log", "bakend"])).stderr, /Did you mean backend\?/);
});

test(
  "two unnamed sessions in one folder are told apart, and each is reached by the name that it is shown by",
  needs("git"),
  async (t) => {
    const { w } = simulateTeam(t);
    const agents = [await w.start(), await w.start()];
    const names = agents.map(({ id }) => `shop#${id.slice(-8)}`);
    const { stdout } = await w.cli(["peers"]);
    assert.deepEqual(stdout.match(/^\S+/gm).sort(), names.toSorted());
    const heard = await agents[1].woken(() => agents[0].call({ action: "send", to: names[1], message: "hello" }));
    assert.ok(heard.startsWith(`[inbox] agent ${names[0]} #`), heard);
    await agents[1].quit();
    assert.match((await w.cli(["peers"])).stdout, /^shop +pi/);
  },
);
