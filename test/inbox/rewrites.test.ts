// What happens to a delivered file: only what a writer adds is mail.

import assert from "node:assert/strict";
import fs, { appendFileSync, linkSync, readFileSync, statSync, utimesSync, writeFileSync } from "node:fs";
import { syncBuiltinESMExports } from "node:module";
import { join } from "node:path";
import { test } from "node:test";
import { budgetOf } from "../../lib/delivery/budget.ts";
import { SYSTEM_CLOCK } from "../../lib/delivery/clock.ts";
import { LateBytes } from "../../lib/inbox/late-bytes.ts";
import { renderMail } from "../../lib/inbox/render.ts";
import { DELIVER } from "../../lib/inbox/screen.ts";
import { Inbox } from "../../lib/inbox/source.ts";
import { openHome } from "../../lib/ledger/home.ts";
import { recordsOf } from "../../lib/ledger/standing.ts";
import { scriptOutbox } from "../../lib/post/script-sender.ts";
import { newDeliveryId } from "../../lib/store/claims.ts";
import { thisProcess } from "../../lib/store/owner.ts";
import { Spool } from "../../lib/store/spool.ts";
import { mockFs, named } from "../support/mock-fs.ts";
import { HAS_PROC, needs } from "../support/platform.ts";
import { Project, scratch, visibleIn, write } from "../support/scratch.ts";
import { until } from "../support/wait.ts";

let seconds = 240;
/** Each change gets a time of its own, long enough ago for the file to count as finished. */
const settle = (path) => utimesSync(path, 1, Date.now() / 1000 - seconds--);

function setUp(t) {
  const project = new Project(scratch(t));
  const home = openHome([], assert.fail, scratch(t));
  const options = { addressing: () => () => DELIVER, render: (file, text) => renderMail(file, text, "", String, 0) };
  const records = recordsOf(home, project.dir);
  const open = () => {
    const inbox = new Inbox(project.dir, records, options, { requestCheck: () => {}, report: assert.fail });
    // These files are dated back, which would look like an archiver's work.
    inbox.listing.arrival.among = async () => new Set();
    return inbox;
  };
  /** A new session delivers what there is. Returns the text. */
  const deliver = async (inbox = open()) => {
    const record = { id: newDeliveryId(), at: Date.now(), owner: thisProcess() };
    const batch = (await inbox.check("all"))?.claim(record, budgetOf(1e6, 1e6));
    batch?.claim.commit();
    return batch?.text ?? "";
  };
  /** The writer's own inode, by its hidden name. */
  const written = () => join(project.archive, ".writers", visibleIn(join(project.archive, ".writers"))[0]);
  const change = (edit, ...paths) => {
    for (const path of paths) {
      writeFileSync(path, edit(readFileSync(path, "utf8")));
      settle(path);
    }
    return deliver();
  };
  const drop = (text) => settle(project.drop("a.md", text));
  return { project, home, open, deliver, change, drop, written };
}

const TEXT = "Deploy *build* 41\n* it's ready  \n\n\n[1,2]";
const TOOLS = {
  "a formatter": (text) => `${text.replace("*build*", "_build_").replace("* it", "\n- it").replace(/ *\n+/g, "\n")}\n`,
  "a linter": (text) => `${text};\n`,
  "a line-ending conversion": (text) => `\ufeff${text.replaceAll("\n", "\r\n")}`,
  "a search-and-replace": (text) => text.replace("build", "the release"),
  "a replacement that lengthens the very end": (text) => text.replace("[1,2]", "[1,2]ById"),
  "a replacement of the same length": (text) => text.replace("41", "42"),
};

for (const [tool, edit] of Object.entries(TOOLS)) {
  test(
    `${tool} delivers nothing again, and what a writer adds afterwards still arrives`,
    needs("births"),
    async (t) => {
      const { project, deliver, change, drop, written } = setUp(t);
      drop(TEXT);
      assert.match(await deliver(), /Deploy/);
      assert.equal(await change(edit, written(), join(project.archive, "a.md")), "");
      const added = await change((text) => `${text}\nAnd tag it.\n`, written());
      assert.match(added, /^\[inbox\] a\.md \(continued\)\n\s*And tag it\.$/);
      assert.equal(await deliver(), "");
    },
  );
}

test(
  "a tool's rewrite of a file with another link is no mail, and each of its writer's is",
  needs("births"),
  async (t) => {
    const { project, deliver, change, drop, written } = setUp(t);
    const original = join(project.dir, "build.log");
    drop("build PASS");
    linkSync(join(project.inbox, "a.md"), original);
    await deliver();
    // The second of these makes the file equal to its untouched copy again.
    for (const text of ["build FAIL", "build PASS"])
      assert.equal(await change(() => text, original), `[inbox] a.md (continued)\n${text}`);
    assert.equal(await change(TOOLS["a search-and-replace"], written(), join(project.archive, "a.md")), "");
  },
);

test("text that is added to a delivered file by its path in .read/ is no mail", async (t) => {
  const { project, deliver, change, drop } = setUp(t);
  drop("one\n");
  await deliver();
  assert.equal(await change((text) => `${text}two\n`, join(project.archive, "a.md")), "");
});

test("a commit that follows half of another one leaves a copy in .read/, and not the writer's file", async (t) => {
  const { project, deliver, change, drop } = setUp(t);
  drop("one\n");
  // The other commit has just given the writer's file its hidden name.
  mockFs(t, "linkSync", (link, from, to) => {
    if (named(to).includes(".writers")) link(from, to);
    return link(from, to);
  });
  await deliver();
  assert.equal(await change((text) => `${text}two\n`, join(project.archive, "a.md")), "");
});

test("a file in the place of .writers does not turn edits in .read/ into mail", async (t) => {
  const { project, deliver, change, drop } = setUp(t);
  write(join(project.archive, ".writers"), "planted");
  drop("one\n");
  await deliver();
  assert.equal(await change((text) => `${text}two\n`, join(project.archive, "a.md")), "");
});

test("what our sender wrote is never followed", async (t) => {
  const { project, home, deliver } = setUp(t);
  await scriptOutbox(home, { cwd: project.dir }).send(".", { message: "Deploy build 41." });
  assert.match(await deliver(), /Deploy/);
  assert.deepEqual(visibleIn(join(project.archive, ".writers")), []);
});

for (const size of [2000, 600_000]) {
  test(
    `a rewrite through another name is news, with the same ${size} bytes but one word`,
    needs("births"),
    async (t) => {
      const { project, deliver, change, drop } = setUp(t);
      drop(`${"x\n".repeat(size / 4)}PASS\n${"y\n".repeat(size / 4)}`);
      const other = join(project.dir, "result");
      linkSync(join(project.inbox, "a.md"), other);
      await deliver();
      assert.match(await change((text) => text.replace("PASS", "FAIL"), other), /\nFAIL\n/);
    },
  );
}

test("a character that a writer's flush has split arrives whole", needs("births"), async (t) => {
  const { project, open, deliver, written } = setUp(t);
  const bytes = Buffer.from("price: 5€ each");
  const fd = fs.openSync(project.drop("a.md", ""), "a");
  t.after(() => fs.closeSync(fd));
  fs.writeSync(fd, bytes.subarray(0, 10));
  const inbox = open();
  await until(async () => (await deliver(inbox)) || inbox.listing.mail[0].setback);
  settle(join(project.inbox, "a.md"));
  assert.equal(await until(() => deliver(inbox)), "[inbox] a.md\nprice: 5");
  fs.writeSync(fd, bytes.subarray(10));
  settle(written());
  assert.equal(await deliver(), "[inbox] a.md (continued)\n€ each");
});

function patchStats(t, change) {
  const { lstatSync } = fs;
  t.mock.method(fs, "lstatSync", (path, options) => {
    const stats = lstatSync(path, options);
    return stats && Object.assign(stats, change(stats, options?.bigint));
  });
  syncBuiltinESMExports();
  t.after(() => {
    t.mock.restoreAll();
    syncBuiltinESMExports();
  });
}

test("two files whose 64-bit inode numbers round alike are both archived", async (t) => {
  patchStats(t, ({ ino }, isExact) => ({ ino: isExact ? ino + 2n ** 62n : 2 ** 62 }));
  const { project, deliver, drop } = setUp(t);
  for (const text of ["first", "second"]) await deliver(void drop(text));
  assert.deepEqual(
    project.read().map((name) => readFileSync(join(project.archive, name), "utf8")),
    ["first", "second"],
  );
});

test("with no birth time, late bytes still arrive", async (t) => {
  patchStats(t, ({ ctimeMs }) => ({ birthtimeMs: ctimeMs }));
  const { deliver, drop, written } = setUp(t);
  drop("one\n");
  await deliver();
  const read = written();
  const { ctimeMs } = statSync(read);
  await until(() => Date.now() > ctimeMs + 10);
  appendFileSync(read, "two\n");
  settle(read);
  assert.match(await deliver(), /continued\)\ntwo$/);
});

test("sixty expired batches cost one search for writers, and no mail waits for it", async (t) => {
  const { project, home, deliver, open } = setUp(t);
  const inbox = open();
  for (let index = 0; index < 60; index++) {
    utimesSync(project.drop(`${index}.md`), 1, 1);
    await deliver(inbox);
  }
  const { followed } = recordsOf(home, project.dir);
  const longAgo = Date.now() / 1000 - 7200;
  for (const name of followed.names()) utimesSync(join(followed.dir, name), longAgo, longAgo);
  const { mock } = t.mock.method(fs, "readdirSync");
  syncBuiltinESMExports();
  await new LateBytes(new Spool(project.inbox), followed, SYSTEM_CLOCK).check();
  await until(() => followed.names().length + visibleIn(join(project.archive, ".writers")).length === 0);
  assert.equal(mock.calls.filter(({ arguments: [dir] }) => dir === "/proc").length, Number(HAS_PROC));
});
