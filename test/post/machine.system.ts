import assert from "node:assert/strict";
import { appendFileSync, chmodSync, existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { machine } from "../support/machine.ts";
import { isQuestion, jsonOf, reply } from "../support/pair.ts";
import { write } from "../support/scratch.ts";
import { until } from "../support/wait.ts";
import { ROOT, world } from "../support/world.ts";

async function withFarApi(t, options) {
  const w = await world(t);
  const far = await machine(w, options);
  w.model.script = (request) => isQuestion(request) && !/HOLD/.test(request.last) && reply("Deployed.");
  return { w, far, api: await far.pi({ args: ["--name", "api"] }) };
}

test("the command, the tool and the API reach a machine, as a forced command, and text stays text", async (t) => {
  const { w, far } = await withFarApi(t, { keyOptions: 'restrict,command="~/.pi-inbox/bin/pi-inbox remote"' });
  const text = "it's $HOME; touch pwned `id` 计划";
  assert.match((await w.cli(["send", "build:api", text, "-s", text, "--wait"])).stdout, /^Read in/);
  const [title, body] = (await w.request("pwned")).last.split("\n");
  assert.deepEqual([title.replace(/ [\w-]+:pi-inbox #\w+/, ""), body], [`[inbox] script: ${text}`, text]);
  assert.equal((await w.cli(["ask", "build:api", "Done?"])).stdout, "Deployed.\n");
  assert.match((await w.cli(["peers", "build:"])).stdout, /^build:api +pi +idle/);
  assert.match((await w.cli(["doctor", "build:"])).stdout, /[\d.]+ on build.*No problem/s);
  assert.match((await w.cli(["log"])).stdout, /→ build:api +read.*asks build:api +answered.*↳ build:api/s);

  const pi = await w.pi();
  assert.match((await pi.call("inbox", { action: "list", to: "build:" })).text, /^build:api \(id/);
  assert.match(
    (await pi.call("inbox", { action: "ask", to: "build:api", message: "?" })).text,
    /agent build:api answers.*Deployed/s,
  );
  await pi.call("inbox", { action: "reply", message: "Thanks." });
  await w.request("\nThanks.");
  await pi.quit();
  const code = `const mailbox = (await import("${ROOT}lib/index.mjs")).openMailbox();
    console.log((await mailbox.peers("build"))[0].name, (await mailbox.ask("build:api", "?")).text);`;
  assert.equal((await w.run(["node", "--input-type=module", "-e", code])).stdout, "api Deployed.\n");
  await until(() => far.connections().length === 0);
  assert.deepEqual([new Set(far.calls()).size, existsSync(join(far.home, "pwned"))], [1, false]);
});

test("what cannot be sent says why, and an unlisted machine starts no ssh", async (t) => {
  const w = await world(t);
  const far = await machine(w);
  const refusal = async (...args) => {
    const { status, stderr } = await w.cli(["send", ...args, "x"]);
    return `${status} ${stderr}`;
  };
  assert.match(await refusal("other:api"), /^4 .*"other" is not a machine.*"machines"/);
  assert.match(await refusal("build:*"), /^4 .*must name one session/);
  assert.match(await refusal("build:api", "--attach", "/etc/hosts"), /^1 .*cannot see this side's files/);
  await w.pi().then(() => w.flush());
  assert.deepEqual(far.calls(), []);
  far.configure({ machines: ["third"] });
  assert.match(await refusal("build:third:api"), /^4 .*Nothing was sent\. build: "third" is not a machine/);
  assert.match(await refusal("build:nobody"), /^4 .*Nothing was sent\. build: No running session/);

  const launcher = join(far.home, ".pi-inbox/bin/pi-inbox");
  write(launcher, `#!/bin/sh\necho motd; echo '{"hello":{"release":"9.0.0","protocols":[2]}}'; cat >/dev/null`);
  assert.match(await refusal("build:api"), /^1 .*Nothing was sent.*version 9\.0\.0.*Upgrade pi-inbox on this machine/);
  await far.cli(["setup", "--all", "--remove"], { env: { PATH: "/usr/bin:/bin" } });
  assert.match(await refusal("build:api"), /^1 .*Nothing was sent.*not set up there.*upgrade/);
  write(join(w.home, "ssh", "known_hosts"), "");
  assert.match(await refusal("build:api"), /^1 .*Nothing was sent.*Host key verification failed/);
});

test("a reply comes after the asker was away, to the session in its place, and ssh ends with the question", async (t) => {
  const { w, far, api } = await withFarApi(t);
  const first = await w.pi();
  await first.call("inbox", { action: "ask", to: "build:api", message: "HOLD", timeoutSeconds: 0 });
  await until(() => w.model.held.length === 1);
  await first.kill();
  w.model.release();
  await api.idle();
  await w.pi();
  assert.match((await w.request("build:api finished")).last, /\nok\n/);
  await until(() => far.connections().length === 0);
  assert.equal(w.timesStored("build:api finished"), 1);
});

test("a far receiver's death ends its question, and one that waits can be taken back", async (t) => {
  const { w, far, api } = await withFarApi(t);
  const asked = w.cli(["ask", "build:api", "HOLD"]);
  await until(() => w.model.held.length === 1 && far.project.read().length === 1);
  const { id } = await jsonOf(w.cli(["send", "build:api", "later", "--json"]));
  assert.match((await w.cli(["show", id])).stdout, /waiting: api is busy/);
  assert.deepEqual([(await w.cli(["cancel", id])).status, far.project.waiting()], [0, []]);
  await far.run(["pkill", "-9", "-x", "pi"]);
  await api.exited;
  assert.match((await asked).stderr, /api died before it answered/);
});

test("with the link cut at any point, each question and answer is stored once", async (t) => {
  const { w, far } = await withFarApi(t);
  const said = new Set();
  // Earlier packets are ssh's own.
  for (let cutAt = 14; cutAt <= 28; cutAt++) {
    far.setLink({ cutAt });
    const ask = (timeout) => w.cli(["ask", "build:api", `<question ${cutAt}>`, "--timeout", timeout]);
    let { status, stdout, stderr } = await ask("4s");
    said.add(/Nothing was sent|It may have arrived|It has arrived|^$/.exec(stderr)[0]);
    if (status !== 0) far.setLink({});
    if (status !== 0) ({ stdout } = await ask("60s"));
    assert.deepEqual([stdout, far.timesStored(`\n<question ${cutAt}>`)], ["Deployed.\n", 1], stderr);
  }
  assert.ok(said.has("Nothing was sent") && said.size > 1, [...said].join());
});

test("on a link that goes silent, a call ends at its time-out, and can be repeated", async (t) => {
  const { w, far } = await withFarApi(t);
  const ask = (timeout) => w.cli(["ask", "build:api", "HOLD on", "--timeout", timeout]);
  const first = ask("8s");
  await until(() => w.model.held.length === 1);
  far.setLink({ isSilent: true });
  w.model.release();
  assert.match(
    (await w.cli(["send", "build:api", "x", "--timeout", "1s"])).stderr,
    /Nothing was sent.*no answer in 1 s/,
  );
  assert.match((await first).stderr, /It (has|may have) arrived/);
  far.setLink({});
  assert.deepEqual([(await ask("60s")).stdout, far.timesStored("\nHOLD on")], ["ok\n", 1]);
});

test("what comes back cannot start a conversation, pick its reader or pass for a local sender", async (t) => {
  const w = await world(t);
  const far = await machine(w);
  const pi = await w.pi();
  await pi.call("inbox", { action: "send", to: "build:~/project", message: "hello" });
  const [name] = far.project.waiting();
  const [, key] = /^origin: ssh (\w+)/m.exec(readFileSync(join(far.project.inbox, name), "utf8"));
  const leave = (id, headers) =>
    chmodSync(
      write(join(far.project.archive, ".out", key, `20260101T000000Z-${id}.md`), `---\n${headers}\n---\n${id}`),
      0o644,
    );
  leave("00unsent", "from: boss\nin-reply-to: 20260101T000000Z-00000000");
  leave("01answer", `from: boss\nto: other\nkey: k\nexpects: reply\nreply-to: /etc\nin-reply-to: ${name.slice(0, -3)}`);
  assert.match(
    (await w.request("01answer")).last,
    /^\[inbox\] agent build:boss answers #\w+\n01answer\n\(Written[^\n]*\n\n\[delivery/,
  );
  await pi.notice(/answers nothing that we sent/);
  assert.equal(w.timesStored("00unsent"), 0);
});

test("whatever a far shell prints is passed over, and our ssh never becomes a shared connection", async (t) => {
  const { w, far } = await withFarApi(t, {
    keyOptions: String.raw`command="printf 'Welcome\n{\033]0;build\007'; exec ~/.pi-inbox/bin/pi-inbox remote"`,
  });
  const socket = join(w.home, "shared");
  appendFileSync(join(w.home, "ssh", "config"), `ControlMaster auto\nControlPersist 60\nControlPath ${socket}\n`);
  assert.equal((await w.cli(["ask", "build:api", "Done?"])).stdout, "Deployed.\n");
  assert.equal(existsSync(socket), false);
  await until(() => far.connections().length === 0);
});
