import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { existsSync, readFileSync, rmSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { findProgram } from "../../lib/store/platform/programs.ts";
import { withAgents } from "../support/agents.ts";
import { callPrompt } from "../support/model.ts";
import { copySource } from "../support/package.ts";
import { unpackRelease } from "../support/released.ts";
import { write } from "../support/scratch.ts";
import { until } from "../support/wait.ts";
import { CLI, ROOT } from "../support/world.ts";

const textOf = (path) => readFileSync(path, "utf8");
const jsonOf = (path) => JSON.parse(textOf(path));
const group = (...commands) => ({ hooks: commands.map((command) => ({ type: "command", command })) });

/** With no PATH but Node's, so that doctor can run neither agent. */
async function problemsOf(w, agent) {
  const { stdout } = await w.cli(["doctor", "--json"], { env: { PATH: join(process.execPath, "..") } });
  const found = JSON.parse(stdout).setUps.find((setUp) => setUp.agent === agent);
  return found && [...found.problems, ...found.notes].join("\n");
}

async function setUpFromCopy(w, agent) {
  const copy = copySource(join(w.home, "old copy's folder"));
  symlinkSync(join(ROOT, "node_modules"), join(copy, "node_modules"));
  const { status, stderr } = await w.run([process.execPath, join(copy, "lib/cli/pi-inbox.mjs"), "setup", agent]);
  assert.equal(status, 0, stderr);
  return copy;
}

test("setup claude keeps the user's settings, replaces the old hook, can be repeated and is undone", async (t) => {
  const { w, agents } = await withAgents(t);
  const path = join(agents.claudeDir, "settings.json");
  agents.claudeSettings({
    env: { MINE: "1" },
    hooks: { Stop: [group("true", "pi-inbox hook")], SessionStart: [group("pi-inbox hook")] },
  });
  assert.match(await problemsOf(w, "claude"), /only the hook/);
  assert.match(
    await agents.setUp("claude"),
    /Installed the plugin.*settings\.json.*Removed the "pi-inbox hook".*told it to trust/s,
  );
  const once = textOf(path);
  assert.match(await agents.setUp("claude"), /set up already/);
  assert.deepEqual([textOf(path), /has not yet been seen to start/.test(await problemsOf(w, "claude"))], [once, true]);
  await agents.claude();
  await until(async () => (await problemsOf(w, "claude")) === "");
  agents.closeTerminals();
  assert.match(await agents.setUp("claude", "--remove"), /What is left to do:\n +claude: Restart it/);
  const { env, hooks } = jsonOf(path);
  assert.deepEqual([env, hooks, textOf(path).includes("pi-inbox")], [{ MINE: "1" }, { Stop: [group("true")] }, false]);
  assert.match(await agents.setUp("claude", "--remove"), /nothing was changed/);
});

test("setup codex keeps the user's files, answers no question for them, can be repeated and is undone", async (t) => {
  const { w, agents } = await withAgents(t);
  const [config, hooks] = ["config.toml", "hooks.json"].map((name) => join(agents.codexDir, name));
  write(config, `# mine\n${textOf(config)}`);
  write(hooks, JSON.stringify({ hooks: { UserPromptSubmit: [group("true")] } }));
  const before = [textOf(config).trim(), jsonOf(hooks)];
  assert.match(await agents.setUp("codex"), /config\.toml.*hooks\.json.*Trust all and continue.*Always allow/s);
  assert.deepEqual(
    [jsonOf(hooks).hooks.UserPromptSubmit[0], /trusted_hash|approve/.test(textOf(config))],
    [group("true"), false],
  );
  assert.match(await problemsOf(w, "codex"), /not trusted yet/);
  assert.match(await agents.setUp("codex"), /set up already/);
  await agents.setUp("codex", "--remove");
  assert.deepEqual([textOf(config).trim(), jsonOf(hooks)], before);

  await agents.setUp("codex");
  await agents.codex({ prompt: false });
  await until(async () => !/trusted/.test(await problemsOf(w, "codex")));
});

for (const agent of ["claude", "codex"]) {
  test(`doctor sees that ${agent}'s copy is older or gone, and setup replaces it`, async (t) => {
    const { w, agents } = await withAgents(t);
    const copy = await setUpFromCopy(w, agent);
    write(join(copy, "package.json"), '{"version":"0.0.1"}');
    assert.match(await problemsOf(w, agent), /version 0\.0\.1/);
    rmSync(copy, { recursive: true });
    assert.match(await problemsOf(w, agent), /has gone/);
    await agents.setUp(agent);
    await agents[agent]();
    await w.flush();
  });
}

test("the pi-inbox command stays until the last agent's set-up is removed", async (t) => {
  const { agents } = await withAgents(t, { install: false });
  for (const agent of ["pi", "codex"]) await agents.setUp(agent);
  await agents.setUp("pi", "--remove");
  assert.ok(existsSync(join(agents.bin, "pi-inbox")));
  await agents.setUp("codex", "--remove");
  assert.ok(!existsSync(join(agents.bin, "pi-inbox")));
});

for (const release of ["this release", "03746e7"]) {
  test(`removing pi, whose copy ${release} set the others up from, leaves them working`, async (t) => {
    const { w, agents } = await withAgents(t, { install: false });
    const copy = join(w.agentDir, "extensions", "pi-inbox-monitor");
    const run = (...args) => w.run([process.execPath, join(copy, "lib/cli/pi-inbox.mjs"), "setup", ...args]);
    unpackRelease(copy, "03746e7");
    const upgrade = () => rmSync(join(copy, "lib"), { recursive: true }) ?? copySource(copy);
    if (release !== "03746e7") upgrade();
    for (const agent of ["pi", "claude", "codex"]) await run(agent);
    upgrade();
    assert.deepEqual([(await run("pi", "--remove")).status, existsSync(copy)], [0, false]);
    await agents.claude();
    await agents.codex({ project: w.newProject("api") });
    await w.flush();
    await w.flush(w.newProject("api"));
    assert.equal((await w.run(["pi-inbox", "doctor"])).status, 0);
  });
}

test("a file that cannot be parsed stops setup before any change", async (t) => {
  const { w, agents } = await withAgents(t);
  for (const [agent, name, text] of [
    ["claude", ".claude/settings.json", "{ // mine\n}"],
    ["codex", ".codex/config.toml", "model = \n"],
    ["codex", ".codex/hooks.json", '{"hooks": {"Stop": 1}}'],
  ]) {
    const path = write(join(w.home, name), text);
    const { status, stderr } = await w.cli(["setup", agent]);
    assert.deepEqual([status, stderr.includes(name), textOf(path)], [1, true, text], stderr);
    rmSync(path);
    assert.deepEqual([existsSync(join(agents.codexDir, "hooks.json")), await problemsOf(w, agent)], [false, undefined]);
  }
  for (const args of [["--remove"], ["cluade"]]) assert.equal((await w.cli(["setup", ...args])).status, 2);
});

/** The agents' own `--version` leaves caches behind, which are no part of a set-up. */
const settingsIn = (w) =>
  execFileSync("find", [".", "-type", "f,l", "!", "-path", "./.cache/*", "!", "-path", "*/tmp/*"], { cwd: w.home })
    .toString()
    .split("\n")
    .filter((path) => /pi-inbox|\.(jsonc?|toml)$/.test(path))
    .map((path) => `${path} ${/\.(jsonc?|toml)$/.test(path) && textOf(join(w.home, path))}`)
    .sort();

test("setup --dry-run prints each change of a real run and makes none, and two real runs at once make each once", async (t) => {
  const { w, agents } = await withAgents(t);
  const changesOf = async (...flags) =>
    JSON.parse(await agents.setUp("--all", "--json", ...flags)).flatMap(({ changes }) => changes);
  const withoutVerbs = (changes) => changes.map((change) => change.replace(/^(Would )?\w+ /, ""));
  for (const flags of [[], ["--remove"]]) {
    const before = settingsIn(w);
    const planned = await changesOf("--dry-run", ...flags);
    assert.deepEqual([settingsIn(w), planned.every((change) => change.startsWith("Would "))], [before, true]);
    const made = (await Promise.all([changesOf(...flags), changesOf(...flags)])).flat();
    assert.deepEqual([withoutVerbs(made), made.length > 6], [withoutVerbs(planned), true]);
  }
});

for (const [agent, kind, file] of [
  ["claude", "claude-code", ".claude/settings.json"],
  ["codex", "codex", ".codex/config.toml"],
]) {
  test(`setup ${agent} prints what to add to settings in a read-only folder, and those lines work`, async (t) => {
    const { w, agents } = await withAgents(t);
    const [path, store] = [join(w.home, file), join(w.home, "store")];
    const real = write(join(store, "settings"), existsSync(path) ? textOf(path) : "{}");
    rmSync(path, { force: true });
    symlinkSync(real, path);
    const readOnly = 'mount --bind -o ro "$0" "$0" && exec "$@"';
    const command = [
      findProgram("unshare"),
      "-m",
      "sh",
      "-c",
      readOnly,
      store,
      process.env.SYSTEM_NODE,
      CLI,
      "setup",
      agent,
    ];
    const { status, stderr } = await w.run(command, {
      env: { PATH: `${w.env.PATH}:${dirname(findProgram("mount"))}` },
    });
    assert.deepEqual([status, /cannot be written \(EROFS.*Add this to it/.test(stderr)], [1, true], stderr);
    const [lines, firstLines = ""] = stderr.match(/(^ {4}.*\n)+/gm);
    write(real, agent === "claude" ? lines : firstLines + textOf(real) + lines);
    assert.match(await agents.setUp(agent), /set up already/);
    await agents[agent]();
    await agents.idle(kind);
    await w.flush();
  });
}

test("Codex's hooks = false is found in an inline table, and its MCP server can reach the desktop", async (t) => {
  const { w, agents } = await withAgents(t);
  const [config, notified] = [join(agents.codexDir, "config.toml"), join(w.home, "notified")];
  w.configure({ notify: ["sh", "-c", 'echo "$DBUS_SESSION_BUS_ADDRESS" > "$0"', notified] });
  await agents.setUp("codex");
  agents.allowCodexTool();
  const prompt = callPrompt(["inbox", { action: "send", to: "user", message: "Done." }]);
  await w.run([join(agents.bin, "codex"), "exec", "--skip-git-repo-check", prompt], {
    env: { DBUS_SESSION_BUS_ADDRESS: "a-bus" },
  });
  await until(() => existsSync(notified) && textOf(notified) === "a-bus\n");
  write(config, `features = { apps = true, hooks = false }\n${textOf(config)}`);
  assert.match(await problemsOf(w, "codex"), /"hooks = false" in \S+ turns the mailbox off/);
});
