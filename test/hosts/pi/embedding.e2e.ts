import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { test } from "node:test";
import { callPrompt } from "../../support/model.ts";
import { makeTarball, NPM_ENV } from "../../support/package.ts";
import { write } from "../../support/scratch.ts";
import { until } from "../../support/wait.ts";
import { PI, ROOT, world } from "../../support/world.ts";

async function embed(t) {
  const w = await world(t, { settings: { sweepSeconds: 0.1 } });
  const projects = ["one", "two"].map((name) => w.newProject(name));
  const log = join(w.home, "starts");
  const args = [
    join(ROOT, "test/support/embedder.mjs"),
    join(PI[1], "../../index.js"),
    log,
    ...projects.map(({ dir }) => dir),
  ];
  const program = spawn(process.execPath, args, { env: w.env, cwd: w.home, stdio: ["pipe", "pipe", "inherit"] });
  w.beforeClose(() => program.exitCode === null && program.kill("SIGKILL") && once(program, "exit"));
  const lines = createInterface(program.stdout)[Symbol.asyncIterator]();
  const run = async (expression) => {
    program.stdin.write(`${expression}\n`);
    return JSON.parse((await lines.next()).value);
  };
  const prompt = (index, text) =>
    run(`sessions[${index}].prompt(${JSON.stringify(text)}, { streamingBehavior: "followUp" })`);
  return { w, projects, run, prompt, log, peers: async () => JSON.parse((await w.cli(["peers", "--json"])).stdout) };
}

test("two sessions in one process share no pause, hop count or presence", async (t) => {
  const { w, projects, prompt, peers } = await embed(t);
  const [one, two] = projects;
  await prompt(0, "/inbox pause");
  one.drop("paused.md");
  two.drop("far.md", "---\nhops: 7\n---\nx");
  await until(() => two.read().length === 1);
  assert.deepEqual(one.waiting(), ["paused.md"]);
  await prompt(0, "a typed prompt resets only its own session's count");
  const states = (await peers()).map(({ project, blocked }) => [project, blocked]).sort();
  assert.deepEqual(states, [
    [one.dir, "paused until /inbox resume"],
    [two.dir, undefined],
  ]);

  two.drop(
    "next.md",
    `---\nhops: 7\n---\nHOLD\n${callPrompt(["inbox", { action: "send", to: w.project.dir, message: "on" }])}`,
  );
  await until(() => w.model.held.length === 1);
  await prompt(0, "typed again");
  w.model.release();
  assert.match(readFileSync(join(w.project.inbox, await until(() => w.project.waiting()[0])), "utf8"), /hops: 8\n/);
});

test("disposing of a session ends its presence and takes no more of its mail, and the program lives on", async (t) => {
  const { w, projects, run, peers } = await embed(t);
  await run("1");
  await w.flush(projects[0]);
  await run("sessions[0].dispose()");
  projects[0].drop("a.md");
  await until(async () => (await peers()).length === 1);
  await w.flush(projects[1]);
  assert.deepEqual([await run("1 + 1"), projects[0].waiting()], [2, ["a.md"]]);
});

test("a child of an embedded session is pi, and not the program again", async (t) => {
  const { w, prompt, log } = await embed(t);
  await prompt(0, callPrompt(["create_managed_session", { prompt: "work" }]));
  await w.request("finished");
  assert.equal(readFileSync(log, "utf8"), "started\n");
});

test("after npm install, plain JavaScript can send, ask and list, with no loader flag and no pi", async (t) => {
  const w = await world(t);
  const app = w.newProject("app").dir;
  const node = process.env.SYSTEM_NODE ?? process.execPath;
  write(join(app, "package.json"), "{}");
  const installed = await w.run(["npm", "install", makeTarball(w.home)], { cwd: app, env: NPM_ENV });
  assert.equal(installed.status, 0, installed.stderr);
  await w.pi({ args: ["--name", "api"] });
  w.model.script = ({ role, last }) =>
    role === "user" && last.includes("How many?") && { calls: [["inbox", { action: "reply", message: "42" }]] };
  const program = `import * as exported from "pi-inbox-monitor";
    const mailbox = exported.openMailbox({ cwd: process.cwd(), name: "nightly" });
    const codeOf = (promise) => promise.catch((error) => error.code);
    const sent = await mailbox.send("api", "hello", { subject: "hi" });
    const answer = await mailbox.ask("api", "How many?");
    const errors = [await codeOf(mailbox.send("nobody", "x")), await codeOf(mailbox.ask(".", "x", { timeoutSeconds: 0.1 }))];
    const waiting = codeOf(mailbox.ask(".", "x"));
    const names = mailbox.peers().map(({ name }) => name);
    mailbox.close();
    console.log(JSON.stringify([Object.keys(exported), Object.keys(mailbox), sent.readers.length, answer, names, errors, await waiting]));`;
  const { stdout, stderr } = await w.run([node, write(join(app, "main.mjs"), program)], { cwd: app });
  assert.equal(stderr, "");
  assert.deepEqual(JSON.parse(stdout), [
    ["openMailbox"],
    ["send", "ask", "askNoWait", "wait", "receive", "peers", "close"],
    1,
    { text: "42", from: "api" },
    ["api"],
    ["BAD_TARGET", "TIMEOUT"],
    "ABORTED",
  ]);
  assert.match(w.stored(), /\[inbox\] script nightly #\w{8}: hi\nhello/);

  const typed =
    'import { openMailbox } from "pi-inbox-monitor"; export const text: number = (await openMailbox().ask("a", "b")).text;';
  const checked = await w.run(
    [
      join(ROOT, "node_modules/.bin/tsc"),
      "--noEmit",
      "--strict",
      "--module",
      "nodenext",
      write(join(app, "typed.mts"), typed),
    ],
    { cwd: app },
  );
  assert.match(checked.stdout, /^typed\.mts.*'string' is not assignable to type 'number'\.\n$/);
});
