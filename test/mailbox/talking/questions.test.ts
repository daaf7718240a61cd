import assert from "node:assert/strict";
import { readFileSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { Mailbox } from "../../../lib/mailbox/mailbox.ts";
import { thisProcess } from "../../../lib/store/owner.ts";
import { DEFAULTS } from "../../../lib/store/settings.ts";
import { Project, scratch } from "../../support/scratch.ts";
import { sleep, until } from "../../support/wait.ts";

test("a waiting ask gets an answer that the queue's own check has listed first", async (t) => {
  const home = scratch(t);
  const [web, api] = ["web", "api"].map((name) => new Project(join(home, name)));
  web.drop(".gitignore", "*\n");
  const identity = { agent: "pi", id: "asker", project: web.dir, owner: thisProcess() };
  const agent = { isBusy: () => true, obstacle: () => "busy", batchBytes: () => 10_000, transcript: () => undefined };
  const mailbox = new Mailbox(
    { identity: () => identity, agent, report: assert.fail },
    { stateDir: join(home, "state"), settings: DEFAULTS },
  );
  t.after(() => mailbox.stop());
  const asked = mailbox.ask(api.dir, { message: "Which port?" }, { timeoutSeconds: 30 });
  const question = await until(() => api.waiting()[0]);
  const [, id] = /^id: (.*)/m.exec(readFileSync(join(api.inbox, question), "utf8"));
  await sleep(1);

  // Both are dated back, as when the check comes late on a busy machine.
  for (const path of [web.drop("answer.md", `---\nin-reply-to: ${id}\n---\n8080`), web.inbox]) utimesSync(path, 1, 1);
  await mailbox.inbox.check("none");
  const { end, delivery } = await asked;
  assert.equal(end, "answer");
  assert.match(delivery.text, /^8080$/m);
});
