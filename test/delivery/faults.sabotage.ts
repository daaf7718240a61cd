// Plants a fault in a copy of the source, and checks that the quick tests notice it.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { cpSync, readFileSync, symlinkSync } from "node:fs";
import { basename, join } from "node:path";
import { test } from "node:test";
import { copySource } from "../support/package.ts";
import { scratch, write } from "../support/scratch.ts";
import { ROOT } from "../support/world.ts";

const FAULTS = {
  "a planted claim is trusted": {
    file: "inbox/source.ts",
    code: "if (others.length === 0 || this.records.isPrivate) return claims;",
    broken: "return claims;",
    caughtBy: "inbox/tracked-claim.test.ts",
  },
  "words said after the user typed go to the asker": {
    file: "session/audience.ts",
    code: "this.#carried.starters = [];",
    broken: "",
    caughtBy: "session/results.test.ts",
  },
  "key ignores the addressee": {
    file: "inbox/superseded.ts",
    code: "to.toLowerCase()",
    broken: '""',
    caughtBy: "ledger/record.test.ts",
  },
  "an id is accepted twice": {
    file: "ledger/accept.ts",
    code: "key: id,",
    broken: "key: String(Math.random()),",
    caughtBy: "ledger/record.test.ts",
  },
  "Claude Code's provisional receipt is taken as final": {
    file: "transcripts/claude-code.ts",
    code: 'goesWithPrompt(entry) ? "provisional" : "found"',
    broken: '"found"',
    caughtBy: "transcripts/provisional.test.ts",
  },
  "nothing waits for a lagging transcript": {
    file: "session/session.ts",
    code: "clock.now() + (this.spec.lagMs ?? 0)",
    broken: "clock.now()",
    caughtBy: "session/lag.test.ts",
  },
};

for (const [fault, { file, code, broken, caughtBy }] of Object.entries(FAULTS)) {
  test(`the quick tests catch this fault: ${fault}`, (t) => {
    const dir = copySource(scratch(t));
    cpSync(join(ROOT, "test"), join(dir, "test"), { recursive: true, filter: (path) => basename(path) !== "installs" });
    for (const path of ["node_modules", "test/installs"]) symlinkSync(join(ROOT, path), join(dir, path));
    const source = readFileSync(join(dir, "lib", file), "utf8");
    assert.ok(source.includes(code), `${file} has changed, and the fault no longer applies.`);
    write(join(dir, "lib", file), source.replace(code, broken));
    // With this variable set, the inner runner would report to ours and always exit with 0.
    const { NODE_TEST_CONTEXT: _, ...env } = process.env;
    const args = ["--test", "--test-reporter=tap", join("test", caughtBy)];
    const { stdout } = spawnSync(process.execPath, args, { cwd: dir, env, encoding: "utf8" });
    // A fault that kept the file from loading would prove nothing.
    assert.match(stdout, /code: 'ERR_ASSERTION'|Gave up waiting/);
  });
}
