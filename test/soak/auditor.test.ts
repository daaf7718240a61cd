import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { scratch, write } from "../support/scratch.ts";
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
  assert.deepEqual(audit({ lines, homes: [home], inbox: home, claimDirs: [join(home, "claims")] }), {
    lost: [3, 5],
    doubled: [1],
    altered: [2],
    unended: ["q2", "q4"],
    endedTwice: ["q3"],
    claims: [claim],
  });
});
