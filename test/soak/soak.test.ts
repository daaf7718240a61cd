import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { underBoth } from "../support/in-orca.ts";
import { scratch, write } from "../support/scratch.ts";
import { audit } from "./auditor.ts";
import { SABOTAGE } from "./builds.ts";
import { soak } from "./soak.ts";

const NOTHING = { lost: [], doubled: [], altered: [], unended: [], endedTwice: [], claims: [] };

underBoth("a short soak loses, doubles, alters and leaves behind nothing", async (_, contract) => {
  const { findings } = await soak({ seed: 1, messages: 400, disruptions: 14, contract });
  assert.deepEqual(findings, { ...NOTHING, waiting: [], processes: [] });
});

for (const [sabotage, { finding, shownBy, contract }] of Object.entries(SABOTAGE)) {
  test(`the auditor catches a build that has this fault: ${sabotage}`, async () => {
    // One kill may not show it: another session can commit the claim while its owner is still dying.
    const { findings } = await soak({ seed: 1, messages: 300, disruptions: 6, only: shownBy, sabotage, contract });
    assert.ok(findings[finding].length > 0, `nothing was ${finding}`);
  });
}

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
    ...Array(2).fill(headers("in-reply-to: q3")),
  ];
  const said = (role, content) => JSON.stringify({ type: "message", message: { role, content } });
  write(join(home, ".pi/agent/sessions/s.jsonl"), `${said("user", mail.join("\n"))}\n${said("assistant", unread)}`);
  write(join(home, ".read/.discarded/a.md"), `${replaced}\n${thrownAway}`);
  const claim = write(join(home, "claims", "1"), "");
  assert.deepEqual(audit({ lines, home, inbox: home, claimDirs: [join(home, "claims")] }), {
    lost: [3, 5],
    doubled: [1],
    altered: [2],
    unended: ["q2"],
    endedTwice: ["q3"],
    claims: [claim],
  });
});
