import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { appendFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { SYSTEM_CLOCK } from "../../lib/delivery/clock.ts";
import { Journal } from "../../lib/ledger/journal.ts";
import { seeded } from "../support/random.ts";
import { scratch } from "../support/scratch.ts";

const entry = (id, at) => ({ version: 1, at, event: "sent", project: "/p", id, name: "a.md", headers: {} });

test("a prune loses nothing that another process appends meanwhile", async (t) => {
  const dir = scratch(t);
  const journal = new Journal(dir, SYSTEM_CLOCK, assert.fail);
  journal.append(Array.from({ length: 30_000 }, (_, index) => entry(`old${index}`, 1 + (index % 2) * Date.now())));
  const source = `let count = 0;
    const append = () => fs.appendFileSync(process.argv[1], JSON.stringify({ ...${JSON.stringify(entry("", Date.now()))}, id: "new" + count++ }) + "\\n");
    const timer = setInterval(append, 1);
    console.log("started");
    process.stdin.on("end", () => clearInterval(timer) ?? console.log(count)).resume();`;
  const writer = spawn(process.execPath, ["-e", source, join(dir, "journal.jsonl")]);
  await once(writer.stdout, "data");
  await journal.prune(({ at }) => at >= 1000);
  writer.stdin.end();
  const [count] = await once(writer.stdout, "data");
  const ids = journal.since(0).map(({ id }) => id.slice(0, 3));
  assert.deepEqual([ids.lastIndexOf("old") + 1, ids.length], [15_000, 15_000 + Number(count)]);
});

test("a reader that looks for one text gets the same entries as a filter would, also past a line that is still growing", (t) => {
  const [dir, random] = [scratch(t), seeded(1)];
  const read = new Journal(dir, SYSTEM_CLOCK, assert.fail).follow("wanted");
  const ids = Array.from({ length: 300 }, (_, index) => `${random.pick(["wanted", "other", "other"])}${index}`);
  const text = ids.map((id) => `${JSON.stringify({ ...entry(id, 1), session: id.replace(/\d+/, "") })}\n`).join("");
  const got = [];
  for (let at = 0; at < text.length; got.push(...read())) {
    const piece = text.slice(at, at + 1 + random.below(600));
    appendFileSync(join(dir, "journal.jsonl"), piece);
    at += piece.length;
  }
  assert.deepEqual(
    got.map(({ id }) => id),
    ids.filter((id) => id.startsWith("wanted")),
  );
});
