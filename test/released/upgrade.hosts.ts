// The package is replaced under a running agent that 03746e7 set up.
import assert from "node:assert/strict";
import { cpSync, rmSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { withAgents } from "../support/agents.ts";
import { callPrompt } from "../support/model.ts";
import { copySource } from "../support/package.ts";
import { unpackRelease } from "../support/released.ts";
import { until } from "../support/wait.ts";

for (const [program, kind] of [
  ["claude", "claude-code"],
  ["codex", "codex"],
]) {
  test(`${program}: its old process serves on through an upgrade, and its old set-up runs the new code`, async (t) => {
    const { w, agents } = await withAgents(t);
    const installed = unpackRelease(join(w.home, "installed"), "03746e7");
    await w.run([process.execPath, join(installed, "lib/cli/pi-inbox.mjs"), "setup", program]);
    if (program === "codex") agents.allowCodexTool();
    const terminal = await agents[program]();
    assert.equal((await agents.idle(kind)).release, "0.2.0");

    rmSync(join(installed, "lib"), { recursive: true });
    cpSync(copySource(join(w.home, "new")), installed, { recursive: true });
    const ask = async () =>
      (await w.cli(["ask", ".", callPrompt(["inbox", { action: "reply", message: "42" }])])).stdout;
    assert.equal(await ask(), "42\n");

    await agents.idle(kind);
    await terminal.submit(program === "codex" ? "/quit" : "/exit");
    await until(() => agents.ourProcesses().length === 0);
    await agents[program]();
    assert.notEqual((await agents.idle(kind)).release, "0.2.0");
    assert.equal(await ask(), "42\n");
  });
}
