import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { appendFileSync, cpSync, readFileSync, renameSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { inOrca } from "../support/in-orca.ts";
import { PANE, startOrca } from "../support/orca.ts";
import { copySource } from "../support/package.ts";
import { startParent } from "../support/parent.ts";
import { RELEASES, restoreHome, unpackRelease } from "../support/released.ts";
import { visibleIn, write } from "../support/scratch.ts";
import { occurrences, until } from "../support/wait.ts";
import { ROOT, world } from "../support/world.ts";

test("the first release's claims are committed or released by their receipts, and its waiting mail arrives", async (t) => {
  const w = await world(t);
  restoreHome(w.home);
  const projects = ["receipt", "no-receipt"].map((name) => w.newProject(name));
  for (const project of projects) await w.pi({ project }).then(() => w.flush(project));
  assert.deepEqual(
    ["text of receipt.md", "text of no-receipt.md", "sent by the old command"].map((text) => w.timesStored(text)),
    [0, 1, 1],
  );
  assert.deepEqual(
    projects.map((project) => project.read().length),
    [2, 1],
  );
  assert.equal(JSON.parse((await w.cli(["peers", "--json"])).stdout).length, 2);
});

test("the first release's children, Orca ledger and read questions open whole", async (t) => {
  const w = await world(t);
  restoreHome(w.home);
  const orca = await startOrca(w.home);
  t.after(() => orca.close());
  const run = orca.createRun(PANE);
  orca.send(run, { id: "msg_stored", subject: "stored before" });
  const sessionFile = join(w.home, "parent.jsonl");
  const { pi, tool, history } = await startParent(w, { args: ["--session", sessionFile], env: orca.env });
  await w.request("was interrupted");
  await until(() => run.unread.length === 0);
  assert.equal(occurrences(readFileSync(sessionFile, "utf8"), "stored before"), 1);

  const { sessions } = await tool("list_my_sessions");
  assert.deepEqual(
    sessions.map(({ label, status }) => `${label}: ${status}`),
    ["archived: archived", "cut short: stopped"],
  );
  assert.deepEqual(await history(sessions[0].id), ["first task", "ok"]);
  await tool("send_to_session", { sessionId: sessions[1].id, prompt: "go on" });
  await w.request(`(${sessions[1].id}) finished`);
  assert.match((await pi.call("inbox", { action: "reply", id: "old-question", message: "late" })).text, /^Queued/);
});

/** Records that name a file by its inode and times are made to name the restored copy, as 03746e7 would have. */
function rebind({ project, stateDir }) {
  const rewrite = (path, change) => write(path, JSON.stringify(change(JSON.parse(readFileSync(path, "utf8")))));
  const filesIn = (dir) => visibleIn(dir).flatMap((name) => (name.endsWith(".json") ? join(dir, name) : []));
  const identify = (file) => {
    const { ino, birthtimeMs: born } = statSync(join(project.archive, file.name));
    return { ...file, ino, born };
  };
  for (const path of filesIn(join(project.archive, ".followed")))
    rewrite(path, (record) => ({ ...record, at: Date.now(), files: record.files.map(identify) }));
  for (const path of filesIn(join(stateDir, "names"))) rewrite(path, (record) => ({ ...record, at: Date.now() }));
  const { dev, ino, birthtimeMs, size, mtimeMs } = statSync(join(project.inbox, "approved.md"));
  const name = createHash("sha256").update([dev, ino, birthtimeMs, size, mtimeMs, "approved.md"].join()).digest("hex");
  renameSync(filesIn(join(stateDir, "released"))[0], join(stateDir, "released", `${name.slice(0, 16)}.json`));
}

test("03746e7's journal, followed files, names, approvals and claims open whole", async (t) => {
  const w = await world(t);
  restoreHome(w.home, 2);
  rebind(w);
  const [question] = JSON.parse((await w.cli(["log", "--json"])).stdout);
  assert.deepEqual([question.subject, question.state, question.replies.length], ["Old question", "finished", 1]);
  assert.match(
    (await w.cli(["send", "reviewer", "by its name"], { cwd: w.home })).stdout,
    /waits until a session of that name/,
  );
  assert.equal((await w.cli(["reply", "old-note", "a late answer"])).status, 0);
  appendFileSync(join(w.project.archive, "log.md"), "third line\n");

  await w.pi({ args: ["--name", "reviewer"] });
  await w.request("third line");
  for (const project of ["receipt", "no-receipt"].map((name) => w.newProject(name)))
    await w.pi({ project }).then(() => w.flush(project));
  const once = [
    "log.md (continued)\nthird line",
    "\nlet through",
    "by the old command",
    "by its name",
    "of receipt.md",
    "of no-receipt.md",
  ];
  assert.deepEqual(
    [...once, "first line", "second line", "not let through"].map((text) => w.timesStored(text)),
    [...once.map(() => 1), 0, 0, 0],
  );
});

test("a coordinator of 03746e7 hands its wait over at /reload", async (t) => {
  const { w, orca, run, start, drained } = await inOrca(t, "released", { install: false });
  const installed = unpackRelease(join(w.agentDir, "extensions", "pi-inbox-monitor"), "03746e7");
  const pi = await start();
  rmSync(join(installed, "lib"), { recursive: true });
  cpSync(copySource(join(w.home, "new")), installed, { recursive: true });
  await pi.reload();
  orca.send(run, { subject: "after the upgrade" });
  await w.request("after the upgrade");
  await drained();
  assert.deepEqual([w.timesStored("after the upgrade"), orca.pointers, orca.waits.size], [1, 0, 1]);
});

for (const commit of RELEASES) {
  test(`an upgrade from ${commit} by copy and /reload, paused, with mail waiting and a child working, loses and doubles nothing`, async (t) => {
    const w = await world(t, { install: false });
    const installed = unpackRelease(join(w.agentDir, "extensions", "pi-inbox-monitor"), commit);
    const { pi, create, status, tool } = await startParent(w);
    const sessionId = await create({ prompt: "HOLD" });
    await until(() => w.model.held.length === 1);
    await pi.command("/inbox pause");
    w.project.drop("a.md");

    rmSync(join(installed, "lib"), { recursive: true });
    cpSync(copySource(join(w.home, "new")), installed, { recursive: true });
    await pi.reload();
    assert.match(await pi.command("/inbox log"), /a\.md.*waiting/);
    assert.equal(await status(sessionId), "active");
    w.model.release();
    await until(() => /2 waiting.*paused until \/inbox resume/.test(pi.footer));
    await pi.command("/inbox resume");
    await w.request("finished");
    await tool("send_to_session", { sessionId, prompt: "more" });
    await until(() => w.timesStored("[session]") === 2);
    await w.flush();
    assert.deepEqual([w.timesStored("text of a.md"), w.timesStored("[session]"), pi.errors], [1, 2, []]);
  });

  test(`${commit} and this release share an inbox, see each other, and answer each other`, async (t) => {
    const w = await world(t, { install: false });
    const release = unpackRelease(join(w.home, "release"), commit);
    const [old, current] = await Promise.all(
      Object.entries({ old: release, current: ROOT }).map(([name, path]) =>
        w.pi({ args: ["-e", path, "--name", name] }),
      ),
    );
    const oldCli = (...args) => w.run([process.execPath, join(release, "lib/cli/pi-inbox.mjs"), ...args]);
    for (const { stdout } of [await oldCli("peers", "--json"), await w.cli(["peers", "--json"])]) {
      assert.deepEqual(
        JSON.parse(stdout)
          .map(({ name }) => name)
          .sort(),
        ["current", "old"],
      );
    }
    w.model.script = ({ role, last }) =>
      role === "user" && last.includes("(To answer") && { calls: [["inbox", { action: "reply", message: "42" }]] };
    assert.match(
      (await old.call("inbox", { action: "ask", to: "current", message: "?" })).text,
      /from: current.*\n42\n/s,
    );
    assert.match((await current.call("inbox", { action: "ask", to: "old", message: "?" })).text, /from: old.*\n42\n/s);
    assert.deepEqual(
      [(await oldCli("ask", "current", "?")).stdout, (await w.cli(["ask", "old", "?"])).stdout],
      ["42\n", "42\n"],
    );

    const names = Array.from({ length: 40 }, (_, index) => `m${index}.md`);
    for (const name of names) w.project.drop(name);
    await until(() => names.every((name) => w.project.read().includes(name)));
    assert.deepEqual(
      names.filter((name) => w.timesStored(`[inbox] ${name}\n`) !== 1),
      [],
    );
  });
}
