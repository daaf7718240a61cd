import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { test } from "node:test";
import { Journal } from "../../lib/store/journal.ts";
import { scratch } from "../support/scratch.ts";

const entry = (id, at) => ({ version: 1, at, event: "sent", project: "/p", id, name: id, headers: {} });

test("a prune loses nothing that another process appends meanwhile", async (t) => {
  const dir = scratch(t);
  const journal = new Journal(dir);
  journal.append(Array.from({ length: 30_000 }, (_, index) => entry(`old${index}`, 1 + (index % 2) * Date.now())));
  const source = `let count = 0;
    const append = () => fs.appendFileSync(process.argv[1], JSON.stringify({ ...${JSON.stringify(entry("", Date.now()))}, id: "new" + count++ }) + "\\n");
    const timer = setInterval(append, 1);
    console.log("started");
    process.stdin.on("end", () => clearInterval(timer) ?? console.log(count)).resume();`;
  const writer = spawn(process.execPath, ["-e", source, join(dir, "journal.jsonl")]);
  await once(writer.stdout, "data");
  await journal.prune(1000);
  writer.stdin.end();
  const [count] = await once(writer.stdout, "data");
  const ids = journal
    .reader()()
    .map(({ id }) => id.slice(0, 3));
  assert.deepEqual([ids.lastIndexOf("old") + 1, ids.length], [15_000, 15_000 + Number(count)]);
});
