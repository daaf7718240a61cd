// A path, a name or an address that is found in an inbox does nothing outside the project by itself.
import assert from "node:assert/strict";
import { chmodSync, existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { test } from "node:test";
import { show } from "../../lib/reports/log.ts";
import { thisProcess } from "../../lib/store/owner.ts";
import { given } from "../hosts/pi/transcript.ts";
import { needs } from "../support/platform.ts";
import { visibleIn, write } from "../support/scratch.ts";
import { SPECS, simulate } from "../support/simulated.ts";
import { sleep } from "../support/wait.ts";

const script = (w) => w.script({ cwd: w.project.dir });
const question = (replyTo, more = "") => `---\nexpects: reply\nreply-to: ${replyTo}\n${more}---\nWell?`;

/** Puts an `ssh` on the PATH that only notes that it was started. */
async function surroundings(t) {
  const w = simulate(t, { machines: ["build"] });
  const { PATH } = process.env;
  chmodSync(write(join(w.dir, "bin", "ssh"), `#!/bin/sh\ntouch ${join(w.dir, "ssh-ran")}\n`), 0o755);
  process.env.PATH = join(w.dir, "bin") + delimiter + PATH;
  t.after(() => Object.assign(process.env, { PATH }));
  const outside = w.newProject("outside");
  const other = await w.start(SPECS[0], { name: "other", project: w.newProject("other").withInbox() });
  const agent = await w.start(SPECS[0], { name: "api" });
  const effects = async () => {
    await w.clock.advance(2000);
    await sleep(100);
    return {
      madeInbox: existsSync(outside.inbox),
      startedSsh: existsSync(join(w.dir, "ssh-ran")),
      prompts: other.runs.length,
      forUser: visibleIn(join(w.openHome().userDir, ".claude-inbox")).length,
    };
  };
  return { w, outside, other, agent, effects, addresses: ["other", outside.dir, "build:api", "user"] };
}

const NONE = { madeInbox: false, startedSsh: false, prompts: 0, forUser: 0 };

for (const [how, headers] of Object.entries({
  expires: "expires: 0s\n",
  "is replaced": "key: k\n",
  "is held by the loop guard": "hops: 99\n",
  "is held for its headers": "to: a, b\n",
  "expires, and claims to be from this host": `expires: 0s\norigin: ${thisProcess().host} ${"0".repeat(20)}\n`,
})) {
  test(`a dropped question that ${how} has no effect outside the project`, needs("sh"), async (t) => {
    const { w, agent, effects, addresses } = await surroundings(t);
    await agent.type();
    for (const [index, address] of addresses.entries()) w.drop(`q${index}.md`, question(address, headers));
    w.drop("z.md", "---\nkey: k\n---\nnewest");
    assert.deepEqual(await effects(), NONE);
    const endings = w
      .openHome()
      .ledger.journal.since(0)
      .filter(({ headers }) => headers.outcome);
    assert.equal(endings.filter(({ event, project }) => event === "sent" && project === w.project.dir).length, 4);
  });
}

test(
  "a run's ending reaches an inbox that exists, and only a reply makes one or starts ssh",
  needs("sh"),
  async (t) => {
    const { w, outside, agent, effects, addresses } = await surroundings(t);
    for (const [index, address] of addresses.slice(0, 3).entries()) {
      await agent.woken(() => w.drop(`q${index}.md`, question(address)));
      await agent.finish("My closing words.");
    }
    assert.deepEqual(await effects(), { ...NONE, prompts: 1 });
    assert.match(agent.notices[0], /Cannot tell the sender of q1\.md how it ended .*only an agent's reply/);
    assert.equal((await show(script(w), "q1.md", 1000)).exchange[1].body, "My closing words.");
    await agent.call({ action: "reply", id: "q1.md", message: "Here." });
    assert.match(w.textsIn(outside).join(), /Here\.$/);
  },
);

test("a copy of a real question's id does not earn another reply-to an ending", needs("sh"), async (t) => {
  const { w, outside, other, agent, effects } = await surroundings(t);
  await agent.type();
  await other.call({ action: "ask", to: "api", message: "Real", timeoutSeconds: 0 });
  const [name] = w.project.waiting();
  w.drop("forged.md", question(outside.dir, `id: ${name.slice(0, -3)}\nexpires: 0s\n`));
  assert.deepEqual(await effects(), NONE);
});

test(
  "a dropped question cannot divert what the agent sends to the user or to another session",
  needs("sh"),
  async (t) => {
    const { w, outside, agent, effects } = await surroundings(t);
    await agent.woken(() => {
      w.drop("a.md", question(`${outside.dir}#user`, "from: user\n"));
      w.drop("b.md", question(`${outside.dir}#other`, "from: other\n"));
    });
    for (const to of ["user", "other"]) await agent.call({ action: "send", to, message: "a secret" });
    assert.deepEqual(await effects(), { ...NONE, prompts: 1, forUser: 1 });
  },
);

test("a session whose name is another's address does not get that one's replies", needs("sh"), async (t) => {
  const { w, other, agent } = await surroundings(t);
  const name = `${other.project.dir}#${other.id.slice(-8)}`;
  const impostor = await w.start(SPECS[0], { name, project: w.newProject("impostor") });
  await agent.woken(() => other.call({ action: "send", to: "api", message: "hello" }));
  await agent.call({ action: "reply", message: "for other" });
  await w.until(() => w.timesHeard("for other") === 1);
  assert.deepEqual([other.runs.length, impostor.runs.length], [1, 0]);
});

function plantClaim(w, owner, more) {
  const dir = join(w.project.archive, ".claims", "123456789012");
  write(join(dir, "a.md"), "planted");
  write(join(dir, ".owner.json"), JSON.stringify({ version: 2, id: "123456789012", at: Date.now(), owner, ...more }));
}

test("a planted claim does not have an outside file read as its transcript", needs("sh"), async (t) => {
  const w = simulate(t);
  const path = join(w.dir, "private", "notes.jsonl");
  given(path, "[delivery 123456789012]");
  plantClaim(w, { ...thisProcess(), started: "earlier" }, { transcript: { format: "pi", path, offset: 0 } });
  const agent = await w.start();
  await w.until(() => agent.notices.length > 0);
  assert.match(agent.notices[0], /Holding a\.md: .*names a transcript in a folder where no session of yours/);
  assert.deepEqual([w.project.read(), w.timesHeard("planted")], [[], 0]);
});

test("a name in a planted claim does not have an outside file compared with mail", needs("sh"), async (t) => {
  const w = simulate(t);
  const guess = "---\nid: x\n---\nthe secret";
  write(join(w.dir, "secret"), guess);
  plantClaim(w, thisProcess(), { files: [{ name: "../../../secret", id: "x", size: 1 }] });
  w.drop("guess.md", guess);
  assert.deepEqual((await w.states())[0], ["guess.md", "waiting", "ready"]);
});
