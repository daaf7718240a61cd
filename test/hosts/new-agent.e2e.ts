import assert from "node:assert/strict";
import { appendFileSync, cpSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { copySource } from "../support/package.ts";
import { write } from "../support/scratch.ts";
import { ROOT, world } from "../support/world.ts";

const SPEC = `import { carries } from "../../message/envelope.ts";
import { processOf } from "../../store/owner.ts";
import { inLines } from "../../transcripts/receipt.ts";

export const madeUp = {
  agent: "made-up",
  title: "Made Up",
  batchBytes: 5000,
  wakes: "never",
  hasTool: false,
  receipts: inLines((id) => (line) => (carries(line, id) ? "found" : undefined)),
  shim: async () => ({
    owner: processOf(Number(process.env.PI_INBOX_AGENT_PID) || process.ppid),
    eventsOf: ({ session_id: chat, folder, log, hook_event_name: when }) => !when ? [] : [
      { type: "opened", id: chat, project: folder, transcript: log },
      ...(when === "before" ? [{ type: "typed" }, { type: "prompt" }] : [{ type: "run ended", ending: "completed" }]),
    ],
    outputOf: (_, { text }) => text && { say: text },
  }),
};`;

test("a hook agent is one new folder and one row: it takes mail, and passes the contract test", async (t) => {
  const w = await world(t);
  const copy = copySource(join(w.home, "copy"));
  symlinkSync(join(ROOT, "node_modules"), join(copy, "node_modules"));
  for (const part of ["support", "hosts"])
    cpSync(join(ROOT, "test", part), join(copy, "test", part), { recursive: true });
  const rows = join(copy, "lib", "hosts", "agents.ts");
  write(join(copy, "lib", "hosts", "made-up", "spec.ts"), SPEC);
  write(
    rows,
    `import { madeUp } from "./made-up/spec.ts";\n${readFileSync(rows, "utf8").replace(/\];\n$/, ", madeUp];")}`,
  );

  const log = write(join(w.home, "chat.log"), "");
  const hook = async (when) => {
    const input = JSON.stringify({ session_id: "1", folder: w.project.dir, log, hook_event_name: when });
    return (await w.run([process.execPath, join(copy, "lib/cli/pi-inbox.mjs"), "hook", "made-up"], { input })).stdout;
  };
  w.project.drop("a.md");
  const output = await hook("before");
  assert.match(JSON.parse(output).say, /text of a\.md/);
  appendFileSync(log, output);
  assert.deepEqual([await hook("after"), w.project.read()], ["", ["a.md"]]);

  const runner = [process.execPath, "--import", "tsx", "--test", "--test-name-pattern=^made-up"];
  const { status, stdout } = await w.run([...runner, "test/hosts/contract.test.ts"], { cwd: copy });
  assert.deepEqual([status, /^# pass [1-9]\d/m.test(stdout)], [0, true], stdout);
});
