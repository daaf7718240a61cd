import assert from "node:assert/strict";
import fs, { linkSync, mkdirSync, readFileSync, utimesSync } from "node:fs";
import { syncBuiltinESMExports } from "node:module";
import { join } from "node:path";
import { test } from "node:test";
import { newDeliveryId } from "../../lib/store/claims.ts";
import { ensureFolder, statOf } from "../../lib/store/door.ts";
import { thisProcess } from "../../lib/store/owner.ts";
import { Spool } from "../../lib/store/spool.ts";
import { Project, scratch, write } from "../support/scratch.ts";

const newClaimRecord = () => ({ id: newDeliveryId(), at: Date.now(), owner: thisProcess() });

function setUp(t) {
  const project = new Project(scratch(t));
  const spool = new Spool(project.inbox);
  const screened = (name) => ({ name, stats: statOf(join(project.inbox, name)) });
  const claim = (...files) => spool.claim(newClaimRecord(), files, (_, error) => assert.fail(error))?.claim;
  const texts = (dir, names) => names.map((name) => readFileSync(join(dir, name), "utf8")).sort();
  return { project, spool, screened, claim, texts };
}

test("of two claims on one file, the first wins", (t) => {
  const { project, screened, claim } = setUp(t);
  project.drop("a");
  const file = screened("a");
  assert.deepEqual(claim(file).names, ["a"]);
  assert.equal(claim(file), undefined);
  assert.equal(project.claims().length, 1);
});

test("a file that changed after it was screened is not claimed", (t) => {
  const { project, screened, claim } = setUp(t);
  project.drop("a", "one");
  const file = screened("a");
  project.drop("a", "one and two");
  assert.equal(claim(file), undefined);
  assert.deepEqual([project.waiting(), project.claims()], [["a"], []]);
});

for (const name of ["a.md", `${"長".repeat(84)}.md`]) {
  test(`neither a release nor a commit replaces a file whose name has ${name.length} characters`, (t) => {
    const { project, screened, claim, texts } = setUp(t);
    project.drop(name, "first");
    const first = claim(screened(name));
    project.drop(name, "second");
    first.release();
    assert.deepEqual(texts(project.inbox, project.waiting()), ["first", "second"]);
    claim(...project.waiting().map(screened)).commit();
    project.drop(name, "third");
    claim(screened(name)).commit();
    assert.deepEqual(texts(project.archive, project.read()), ["first", "second", "third"]);
    assert.ok(project.read().every((archived) => archived.endsWith(".md")));
  });
}

test("a release cut short between its link and its unlink leaves one message", (t) => {
  const { project, spool, screened, claim } = setUp(t);
  project.drop("a");
  linkSync(join(claim(screened("a")).dir, "a"), join(project.inbox, "a"));
  assert.equal(spool.isHalfReleased("a", screened("a").stats), true);
  spool.claims()[0].release();
  assert.equal(spool.isHalfReleased("a", screened("a").stats), false);
  assert.deepEqual([project.waiting(), project.claims()], [["a"], []]);
});

test("two sessions that recover one claim release it once", (t) => {
  const { project, spool, screened, claim } = setUp(t);
  project.drop("a");
  claim(screened("a"));
  for (const found of [...spool.claims(), ...spool.claims()]) found.release();
  assert.deepEqual([project.waiting(), project.claims()], [["a"], []]);
});

test("a reserved path holds the right file, even when a namesake is archived first", (t) => {
  const { project, screened, claim } = setUp(t);
  const [first, second] = ["first", "second"].map((text) => {
    project.drop("big", text);
    const claimed = claim(screened("big"));
    return { claimed, path: claimed.reserve("big") };
  });
  second.claimed.commit();
  first.claimed.commit();
  assert.deepEqual([readFileSync(first.path, "utf8"), readFileSync(second.path, "utf8")], ["first", "second"]);
  assert.equal(project.read().length, 2);
});

test("a release takes its reservation back", (t) => {
  const { project, screened, claim } = setUp(t);
  project.drop("big");
  const claimed = claim(screened("big"));
  claimed.reserve("big");
  claimed.release();
  assert.deepEqual([project.waiting(), project.read()], [["big"], []]);
});

test("a claim in format 1 is read, and one from a later release is doubted", (t) => {
  const { spool } = setUp(t);
  const owner = '"owner":{"host":"h","pid":7,"started":"s"}';
  for (const version of [1, 3]) {
    const record = `{"version":${version},"id":"${version}","at":5,${owner},"sessionFile":"/s.jsonl","offset":9}`;
    write(join(spool.claimsDir, String(version), ".owner.json"), record);
    write(join(spool.claimsDir, String(version), "a.md"), "text");
  }
  const [current, later] = spool.claims();
  assert.deepEqual(
    [current.untrustedReason, current.record.transcript, current.names],
    [undefined, { format: "pi", path: "/s.jsonl", offset: 9 }, ["a.md"]],
  );
  assert.match(later.untrustedReason, /has format 3/);
});

test("an empty claim folder that its owner abandoned is removed", (t) => {
  const { project, spool } = setUp(t);
  for (const id of ["old", "new"]) mkdirSync(join(spool.claimsDir, id), { recursive: true });
  utimesSync(join(spool.claimsDir, "old"), 1, 1);
  assert.deepEqual([spool.claims(), project.claims()], [[], ["new"]]);
});

test("a folder that is removed as we make sure of it is said to be gone, not to be a symlink", (t) => {
  const dir = join(scratch(t), "stashed");
  const mkdir = t.mock.method(fs, "mkdirSync", () => {});
  syncBuiltinESMExports();
  try {
    assert.throws(() => ensureFolder(dir), { code: "ENOENT" });
  } finally {
    mkdir.mock.restore();
    syncBuiltinESMExports();
  }
});
