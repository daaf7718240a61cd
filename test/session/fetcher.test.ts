import assert from "node:assert/strict";
import { appendFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { Fetcher } from "../../lib/session/fetcher.ts";
import { needs } from "../support/platform.ts";
import { simulate } from "../support/simulated.ts";

test(
  "text that a writer adds just after the claim reaches a program once, as a message of its own",
  needs("births"),
  async (t) => {
    const w = simulate(t);
    w.drop("a.md", "first\n");
    const fetcher = new Fetcher({ home: w.openHome(), project: w.project.dir, hasTool: false, isProgram: true });
    const batch = await w.settled(fetcher.read(5000));
    appendFileSync(join(w.project.archive, ".claims", batch.delivery, "a.md"), "second\n");
    const textsOf = ({ delivery }) => fetcher.messagesOf(delivery).map(({ text }) => text);
    const first = textsOf(batch);
    fetcher.settle(batch, true);
    const second = textsOf(await w.settled(fetcher.read(60_000)));
    await fetcher.close();
    assert.deepEqual([first, second], [["first"], ["second"]]);
  },
);

test("a program is given its message although git deletes the inbox just after the claim", async (t) => {
  const w = simulate(t);
  w.drop("a.md", "---\nsubject: Hello\n---\nfirst\n");
  const fetcher = new Fetcher({ home: w.openHome(), project: w.project.dir, hasTool: false, isProgram: true });
  const batch = await w.settled(fetcher.read(5000));
  rmSync(w.project.inbox, { recursive: true });
  const given = fetcher.messagesOf(batch.delivery).map(({ subject, text }) => [subject, text]);
  await fetcher.close();
  assert.deepEqual(given, [["Hello", "first"]]);
});
