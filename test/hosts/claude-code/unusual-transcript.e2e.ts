import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { write } from "../../support/scratch.ts";
import { world } from "../../support/world.ts";

test("the user is told once that mail waits because the transcript is not where receipts are looked for", async (t) => {
  const w = await world(t);
  const input = { transcript_path: join(w.home, "conversations", "s.jsonl") };
  w.project.drop("a.md");
  const first = await w.hook("UserPromptSubmit", { input });
  assert.match(first.output?.systemMessage ?? "", /Mail waits.*Claude Code.*conversations/);
  const second = await w.hook("Stop", { input });
  assert.deepEqual([first.status, first.mail, second.stdout, w.project.waiting()], [0, "", "", ["a.md"]]);
});

test("a conversation that has moved takes only its own mail from the folder where it began", async (t) => {
  const w = await world(t);
  const moved = w.newProject("moved");
  const record = { sessionId: "s", cwd: moved.dir, name: "mover" };
  write(join(w.home, ".claude", "sessions", `${process.pid}.json`), JSON.stringify(record));
  w.project.drop("own.md", "---\nto: mover\n---\nfor the mover");
  w.project.drop("other.md");
  moved.drop("new.md");
  const { mail } = await w.hook("UserPromptSubmit", { env: { CLAUDE_PID: String(process.pid) } });
  assert.match(mail, /for the mover[\s\S]*text of new/);
  assert.deepEqual(w.project.waiting(), ["other.md"]);
});
