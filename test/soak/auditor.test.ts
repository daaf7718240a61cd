import assert from "node:assert/strict";
import { linkSync, mkdirSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { scratch, write } from "../support/scratch.ts";
import { until } from "../support/wait.ts";
import { auditOutside, PRIVATE, surveyOf } from "./audit-outside.ts";
import { auditReports } from "./audit-reports.ts";
import { audit } from "./auditor.ts";

test("the auditor tells each fault from mail that arrived or was set aside", (t) => {
  const home = scratch(t);
  const lines = [0, 1, 2, 3, 4, 5].map((number) => ({ text: `BEGIN ${number} text END`, mayBeSetAside: number === 4 }));
  const [fine, twice, , unread, replaced, thrownAway] = lines.map(({ text }) => text);
  const headers = (...all) => `---\n${all.join("\n")}\n---`;
  const questions = ["q1", "q2", "q3"].map((id) => headers(`id: ${id}`, "expects: reply"));
  const endings = [headers("in-reply-to: q1"), headers("in-reply-to: q2", "outcome: held")];
  const mail = [
    fine,
    twice,
    twice,
    "BEGIN 2 te",
    ...questions,
    ...endings,
    headers("in-reply-to: q3"),
    "[inbox] agent a finished #q3",
    "[inbox] agent b asks #q4: Ready?",
    "[inbox] agent a held #q4",
  ];
  const said = (role, content) => JSON.stringify({ type: "message", message: { role, content } });
  write(join(home, ".pi/agent/sessions/s.jsonl"), `${said("user", mail.join("\n"))}\n${said("assistant", unread)}`);
  write(join(home, ".read/.discarded/a.md"), `${replaced}\n${thrownAway}`);
  const claim = write(join(home, "claims", "1"), "");
  assert.deepEqual(audit({ lines, homes: [home], inbox: home, claimDirs: [join(home, "claims")] }).findings, {
    lost: [3, 5],
    doubled: [1],
    altered: [2],
    unended: ["q2", "q4"],
    endedTwice: ["q3"],
    claims: [claim],
  });
});

/** Audits lines of which the receiving program has stored these texts. */
function auditOf(t, notes, storedOf, more) {
  const home = scratch(t);
  const lines = notes.map((note, number) => ({ text: `BEGIN ${number} text END`, ...note }));
  write(join(home, "received"), storedOf(lines.map(({ text }) => text)).join("\n"));
  return audit({ lines, homes: [home], inbox: home, claimDirs: [], ...more });
}

test("only a dropped file that was seen to be deleted may be missing", (t) => {
  const notes = [{ isRaw: true, wasDeleted: true }, { isRaw: true }, { isPosted: true, wasDeleted: true }];
  const { findings, excused } = auditOf(t, notes, () => []);
  assert.deepEqual([findings.lost, excused["deleted unread"]], [[1, 2], 1]);
});

test("the mail of a deleted project must not be stored anywhere", (t) => {
  const { findings } = auditOf(t, [{ copies: 0 }, { copies: 0 }], ([, second]) => [second]);
  assert.deepEqual([findings.lost, findings.doubled], [[], [1]]);
});

test("a line may be stored once more for each time that it was written again, unless the ledger knows it", (t) => {
  const raw = { isRaw: true, returns: 1 };
  const notes = [raw, raw, { isPosted: true, returns: 1 }, { wasReadElsewhere: true, returns: 1 }];
  const { findings, excused } = auditOf(t, notes, (texts) => [...texts, ...texts, texts[1]]);
  assert.deepEqual([findings.doubled, excused["written again"]], [[1, 2], 2]);
});

test("only a dropped file may arrive as it was edited", (t) => {
  const edited = [0, 1, 2].map((number) => `BEGIN ${number} edited END`);
  const notes = [{ isRaw: true, edited: edited[0] }, { isPosted: true, edited: edited[1] }, { isRaw: true }];
  assert.deepEqual(auditOf(t, notes, () => edited).findings.altered, [1, 2]);
});

test("an ending that a script has collected is the question's one ending", (t) => {
  const questions = ["q1", "q2", "q3", "q4"].map((id) => `[inbox] script sender asks #${id}`);
  const more = { collected: ["q1", "q2"], deletedAnswers: ["q4"] };
  const { findings } = auditOf(t, [], () => [...questions, "[inbox] agent api#d6443a1a answers #q2"], more);
  assert.deepEqual([findings.unended, findings.endedTwice], [["q3"], ["q2"]]);
});

const STORED = { wasStored: true, isStored: true };
const DELETED = { state: "held", reason: "its inbox was deleted" };

for (const [name, statement, line, why] of [
  ["read, of mail that was stored while it ran", { state: "stored", isStored: true }, {}],
  ["read, of mail that no transcript has", { state: "stored" }, {}, "no transcript had it"],
  ["waiting, of mail that was stored while it ran", { state: "waiting", isStored: true }, {}],
  ["waiting, of mail that had been stored", { state: "waiting", ...STORED }, {}, "a transcript had it already"],
  ["waiting, of a stored file that git has brought back", { state: "waiting", ...STORED }, { isRaw: true, returns: 1 }],
  ["answered, of a stored question", { state: "answered", ...STORED }, { isQuestion: true }],
  ["answered, of plain mail", { state: "answered", ...STORED }, {}, "it is no question"],
  ["held, of mail that git has deleted", DELETED, { wasDeleted: true }],
  ["held, of mail that git has not touched", DELETED, {}, "git had not deleted it"],
  ["gone, of the mail of a deleted project", { state: "gone" }, { isGone: true }],
  ["gone, of the mail of a deleted inbox", { state: "gone" }, { wasDeleted: true }, "nobody had deleted its project"],
  ["cancelled, of mail that nobody has cancelled", { state: "cancelled" }, {}, "nobody had set it aside"],
  ["waiting, of mail that is certain to be held", { state: "waiting", expected: "held" }, {}, "it was held"],
  ["nothing of mail that it must name", { state: "missing", expected: "held" }, {}, "it was held"],
]) {
  test(`the auditor ${why ? "faults" : "accepts"} a report that says ${name}`, () => {
    const found = auditReports([{ report: "log", number: 0, ...statement }], [line]);
    assert.deepEqual(
      found.map((finding) => finding.split(", but ")[1]),
      why ? [why] : [],
    );
  });
}

test("the auditor names each change outside the projects, and a private file that was delivered", async (t) => {
  const home = scratch(t);
  const names = ["project/a", "outside/edited", "outside/linked", "outside/same", "deleted"];
  const [inProject, edited, linked, , deleted] = names.map((name) => write(join(home, name), "old"));
  // The times of files move in steps of a few milliseconds.
  await until(() => statSync(write(inProject, "old")).ctimeMs > statSync(deleted).ctimeMs);
  const survey = () => surveyOf(home, { own: /^project$/ });
  const before = survey();
  write(inProject, "new");
  assert.deepEqual(auditOutside(before, survey(), ["mail"]), []);

  write(edited, "new");
  linkSync(linked, join(home, "project", "link"));
  rmSync(deleted);
  mkdirSync(join(home, "removed-worktree"));
  assert.deepEqual(auditOutside(before, survey(), [`[inbox] link.md\n${PRIVATE}`]), [
    "deleted was deleted",
    `${join("outside", "edited")} was changed`,
    `${join("outside", "linked")} was changed`,
    "removed-worktree was created",
    "a private file was delivered",
  ]);
});
