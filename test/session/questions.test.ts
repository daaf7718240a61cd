import assert from "node:assert/strict";
import { readFileSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { askAsSession } from "../../lib/session/questions.ts";
import { simulate } from "../support/simulated.ts";
import { sleep, until } from "../support/wait.ts";

test("a waiting ask gets an answer that the queue's own check has listed first", async (t) => {
  const w = simulate(t);
  const [web, api] = [w.project, w.newProject("api")];
  w.drop(".gitignore", "*\n");
  await w.start(undefined, { project: api });
  const agent = await w.start();
  const { session } = agent;
  await agent.type();
  const asked = askAsSession(session, api.dir, { message: "Which port?" }, { timeoutSeconds: 30 });
  const question = await until(() => api.waiting()[0]);
  const [, id] = /^id: (.*)/m.exec(readFileSync(join(api.inbox, question), "utf8"));
  await sleep(1);

  // Both are dated back, as when the check comes late on a busy machine.
  for (const path of [web.drop("answer.md", `---\nin-reply-to: ${id}\n---\n8080`), web.inbox]) utimesSync(path, 1, 1);
  await session.inbox.check("none");
  const { end, delivery } = await w.settled(asked);
  assert.equal(end, "answer");
  assert.match(delivery.text, /^8080$/m);
});
