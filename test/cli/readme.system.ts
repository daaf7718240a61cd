// Runs the recipes of the README and the guide as they are written, and checks the manual against the code.
import assert from "node:assert/strict";
import { existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { COMMANDS } from "../../lib/cli/commands.ts";
import { OPTIONS } from "../../lib/cli/flags.ts";
import { DEFAULTS } from "../../lib/store/settings.ts";
import { container } from "../support/container.ts";
import { machine } from "../support/machine.ts";
import { NPM_ENV } from "../support/package.ts";
import { isQuestion, jsonOf, reply } from "../support/pair.ts";
import { commitAll, git, write } from "../support/scratch.ts";
import { until } from "../support/wait.ts";
import { CLI, ROOT, world } from "../support/world.ts";

const read = (page) => readFileSync(join(ROOT, page), "utf8");
const GUIDE = read("lib/GUIDE.md");
const PAGES = ["README.md", "STATUS.md", "lib/GUIDE.md", "lib/REFERENCE.md", "lib/README.md", "lib/CHANGELOG.md"];

/**
 * Other files run the code under these headings. npx.system.ts runs the install line, install.system.ts the clone's
 * scripts, and test/hosts/team.hosts.ts the walk-through, which needs the other agents.
 */
const RUN_ELSEWHERE = ["pi-inbox-monitor", "A team in worktrees"];

/** Each block of code that names its language, with the heading above it. A block with no language shows output. */
function recipesIn(page) {
  let title = "";
  return [...page.matchAll(/^#+ ([^\n]*)|^```(\w*)\n(.*?)^```/gms)].flatMap(([, heading, language, code]) => {
    title = heading ?? title;
    return language && !RUN_ELSEWHERE.includes(title) ? [[title, code.trim()]] : [];
  });
}

const RECIPES = [read("README.md"), GUIDE].flatMap(recipesIn);
const INSTALL_FOR_NODE = /`(npm install ~.*?)`/.exec(GUIDE)[1];
const FOR_REVIEWER = "---\nto: reviewer\n---\nPlease review this.";

/** Each is given the recipe's code, and `sh`, which runs that in the folder of `api` and returns its output. */
const CHECKS = {
  "A first message": async ({ w, sh }) => {
    await sh();
    await w.request("[inbox] ci.md\nThe build is green.");
  },
  "Watch them all": async ({ sh }) => assert.match(await sh(), /For you.*Sessions\s+api +pi +idle/s),
  "Send a command's output": async ({ w, sh }) => {
    write(join(w.project.dir, "package.json"), JSON.stringify({ scripts: { test: "expr 200 + 14" } }));
    await sh();
    assert.match((await w.request("Nightly tests")).last, /^214$/m);
  },
  "Ask from a script": async ({ w, sh }) => {
    const path = write(join(w.project.dir, "a.txt"), "old\n");
    commitAll(w.project.dir);
    write(path, "new\n");
    assert.equal(await sh(), "Yes.\n");
    assert.match((await w.request("safe to merge")).last, /^\+new$/m);
  },
  "Have agents ask each other": async ({ w, code }) => {
    const answer = w.model.script;
    const ask = { calls: [["inbox", { action: "ask", to: "api", message: "Which fields?" }]] };
    w.model.script = (request) => (request.last === code ? ask : answer(request));
    await (await w.pi({ project: w.newProject("web") })).prompt(code);
    assert.equal((await w.request("\nYes.")).role, "tool");
  },
  "Ask the user": async ({ w, sh }) => {
    const asking = sh();
    const { id } = await until(async () => (await jsonOf(w.cli(["list", "user", "--json"])))[0]);
    await w.cli(["reply", id, "Go ahead."]);
    assert.equal(await asking, "Go ahead.\n");
  },
  "Interrupt a busy agent": async ({ w, api, sh }) => {
    const result = await api.startCall("bash", { command: "until [ -e go ]; do sleep 0.05; done" });
    await sh();
    write(join(w.project.dir, "go"), "");
    await result();
    assert.equal((await w.request("Stop: the contract")).roles.at(-2), "tool");
  },
  "Share out tasks": async ({ w, api, sh }) => {
    write(join(w.project.dir, "a.txt"), "");
    commitAll(w.project.dir);
    const tree = w.newProject("tree");
    git(w.project.dir, "worktree", "add", "-b", "fix/login", tree.dir);
    await w.busy(api);
    await w.pi({ project: tree });
    assert.match(await sh(), /^(#\w{8} tree:\nYes\.\n\n){2}$/);
    assert.notEqual(await w.request("tests for orders"), await w.request("tests for users"));
  },
  "Delegate to child sessions": async ({ w, api, code }) => {
    w.model.script = ({ last, role }) => {
      if (last === code) return { calls: [["tool_search", { query: "child session" }]] };
      const create = { calls: [["create_managed_session", { label: "tests", prompt: "Run them." }]] };
      return role === "tool" && last.includes("create_managed_session") && create;
    };
    await api.prompt(code);
    await until(() => /\[session\] tests \(\S+\) finished/.test(w.stored()));
  },
  "See what became of a message": async ({ w, sh }) => {
    await w.cli(["send", "api", "hello", "--wait"]);
    assert.match(await sh(), /pi-inbox → api +read/);
  },
  "Send from cron": async ({ w, code }) => {
    await w.cli(["setup", "pi"]);
    await w.run(["/bin/sh", "-c", code.replace(/^(\S+ +){5}/, "")], { cwd: w.home, env: { PATH: "/nowhere" } });
    await w.request("Sum up last night's failures.");
  },
  "Send from Node": async ({ w, code }) => {
    await w.cli(["setup", "pi"]);
    await w.run(["sh", "-c", INSTALL_FOR_NODE], { cwd: w.home, env: NPM_ENV });
    assert.equal((await w.run(["node", write(join(w.home, "bot.mjs"), code)])).stdout, "Yes.\n");
  },
  "Receive in Node": async ({ w, code }) => {
    await w.cli(["setup", "pi"]);
    await w.run(["sh", "-c", INSTALL_FOR_NODE], { cwd: w.home, env: NPM_ENV });
    void w.run(["node", write(join(w.home, "bot.mjs"), code)], { cwd: w.newProject("bot").dir });
    await until(async () => /^echo /m.test((await w.cli(["peers"])).stdout));
    assert.equal((await w.cli(["ask", "echo", "Hello."])).stdout, "Hello.\n");
  },
  "Reach a container": async ({ w, api, sh }) => {
    await api.quit();
    mkdirSync(w.project.inbox);
    await (await container(w)).pi({ args: ["--name", "api"] });
    await until(async () => /^api/.test((await w.cli(["peers"])).stdout));
    assert.equal(await sh(), "Yes.\n");
  },
  "Reach another machine": async ({ w, sh }) => {
    const far = await machine(w, { settings: JSON.parse(`{${/`("machines": .*?)`/.exec(GUIDE)[1]}}`) });
    await far.pi({ args: ["--name", "api"] });
    assert.deepEqual([await sh(), far.timesStored("Is the deploy done?") > 0], ["Yes.\n", true]);
  },
  Uninstall: async ({ w, sh }) => {
    await w.cli(["setup", "pi"]);
    await w.cli(["send", "api", "hello", "--wait"]);
    await sh();
    const left = [join(w.home, ".pi-inbox"), join(w.agentDir, "extensions", "pi-inbox-monitor"), w.project.archive];
    assert.deepEqual(left.map(existsSync), [false, false, true]);
  },
  "Why has my mail not arrived?": async ({ w, code }) => {
    w.project.drop("review.md", FOR_REVIEWER);
    const [shown] = /^Problem .*/m.exec(GUIDE);
    await until(async () => (await w.run(["sh", "-c", code])).stdout.includes(shown));
  },
  "The message is held": async ({ w, sh }) => {
    w.project.drop("review.md", FOR_REVIEWER);
    await until(async () => (await jsonOf(w.cli(["list", "--json"])))[0]?.state === "held");
    await sh();
    await w.request("Please review this.");
  },
};

test("each recipe has a check", () =>
  assert.deepEqual(RECIPES.map(([title]) => title).sort(), Object.keys(CHECKS).sort()));

for (const [title, code] of RECIPES) {
  test(`recipe: ${title}`, async (t) => {
    const w = await world(t);
    mkdirSync(join(w.home, "bin"));
    symlinkSync(CLI, join(w.home, "bin", "pi-inbox"));
    w.env.PATH = `${join(w.home, "bin")}:${w.env.PATH}`;
    w.env.npm_config_update_notifier = "false";
    w.model.script = (request) => isQuestion(request) && reply("Yes.");
    const sh = async () => {
      const { status, stdout, stderr } = await w.run(["sh", "-ec", code]);
      assert.equal(status, 0, stdout + stderr);
      return stdout;
    };
    await CHECKS[title]({ w, code, sh, api: await w.pi({ args: ["--name", "api"] }) });
  });
}

test("the manual's links lead to pages and headings that exist", () => {
  for (const page of PAGES) {
    for (const [link, path, anchor] of read(page).matchAll(/\]\((?!http)([^)#]*)(?:#([^)]+))?\)/g)) {
      const target = path ? join(dirname(page), path) : page;
      assert.ok(existsSync(join(ROOT, target)), `${page}: ${link}`);
      const anchorOf = (heading) =>
        heading
          .toLowerCase()
          .replace(/^#+ |[^\w -]/g, "")
          .replaceAll(" ", "-");
      if (anchor)
        assert.ok(
          read(target)
            .match(/^#+ .*/gm)
            .map(anchorOf)
            .includes(anchor),
          `${page}: ${link}`,
        );
    }
  }
});

test("the guide's tables quote only what the command can say", () => {
  const files = readdirSync(join(ROOT, "lib"), { recursive: true }).filter((path) => path.endsWith(".ts"));
  const sources = files.map((path) => read(join("lib", path))).join("\n");
  const quotes = Array.from(GUIDE.matchAll(/^\| `(.*?)` +\|/gm), ([, quote]) => quote);
  assert.ok(quotes.length > 0);
  assert.deepEqual(
    quotes.filter((quote) => !sources.includes(quote)),
    [],
  );
});

test("the reference names every command, flag and setting", () => {
  const reference = read("lib/REFERENCE.md");
  const patterns = [
    ...[...COMMANDS.keys(), ...Object.keys(DEFAULTS)].map((name) => `\`${name}[\` ]`),
    ...Object.keys(OPTIONS).map((flag) => `--${flag}[\` ]`),
  ];
  assert.deepEqual(
    patterns.filter((pattern) => !new RegExp(pattern).test(reference)),
    [],
  );
});

test("the files and the npm scripts that the manual names exist", () => {
  const { scripts } = JSON.parse(read("package.json"));
  const named = (text, pattern) => Array.from(text.matchAll(pattern), ([, name]) => name);
  const paths = named(read("lib/README.md"), /`((?:[\w-]+\/)+[\w.-]+\.(?:ts|mjs))`/g);
  const missingFiles = paths.filter((path) => !existsSync(join(ROOT, path.startsWith("test/") ? "" : "lib", path)));
  const missingScripts = named(PAGES.map(read).join("\n"), /npm run ([\w:]+)/g).filter((name) => !scripts[name]);
  assert.deepEqual([missingFiles, missingScripts], [[], []]);
});
