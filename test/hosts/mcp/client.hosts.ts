// `pi-inbox mcp` with MCP's own client.
import assert from "node:assert/strict";
import { createRequire } from "node:module";
import { describe, test } from "node:test";
import { sleep, until } from "../../support/wait.ts";
import { CLI, installed, world } from "../../support/world.ts";

const load = createRequire(installed("@modelcontextprotocol"));
const { Client } = load("@modelcontextprotocol/client");
const { StdioClientTransport } = load("@modelcontextprotocol/client/stdio");

async function connect(w, mode) {
  const client = new Client({ name: "editor", version: "1" }, { versionNegotiation: { mode } });
  await client.connect(
    new StdioClientTransport({ command: process.execPath, args: [CLI, "mcp"], cwd: w.project.dir, env: w.env }),
  );
  w.beforeClose(() => client.close());
  const call = async (input, options) =>
    (await client.callTool({ name: "inbox", arguments: input }, options)).content[0].text;
  const read = async () => {
    const text = await call({ action: "read", timeoutSeconds: 40 });
    return text.startsWith("Mail has come") ? call({ action: "read" }) : text;
  };
  return { client, call, read };
}

describe("the official client", { concurrency: true }, () => {
  for (const mode of ["legacy", { pin: "2026-07-28" }]) {
    test(`reads and replies, as ${mode.pin ?? mode}`, async (t) => {
      const w = await world(t);
      const { client, call, read } = await connect(w, mode);
      assert.ok((await client.listTools()).tools[0].inputSchema.properties.action.enum.includes("read"));
      assert.equal(await call({ action: "read" }), "No mail waits.");
      const asked = w.cli(["ask", "editor", "Ready?"], { cwd: w.home });
      assert.match(await read(), /^\[inbox\] script pi-inbox asks #\w+\nReady\?/);
      await call({ action: "reply", message: "Yes." });
      assert.equal((await asked).stdout, "Yes.\n");
    });
  }

  test("an ask that outlasts its 60 s gets the answer, by progress or by read", async (t) => {
    const w = await world(t);
    const { call, read } = await connect(w, "auto");
    for (const name of ["api", "web"]) await w.pi({ project: w.newProject(name) });
    const patient = call(
      { action: "ask", to: "api", message: "HOLD" },
      { onprogress() {}, resetTimeoutOnProgress: true },
    );
    const plain = call({ action: "ask", to: "web", message: "HOLD" });
    await until(() => w.model.held.length === 2);
    const [early] = await Promise.all([plain, sleep(61_000)]);
    assert.match(early, /No answer in 50 s.*when you "read"/);
    w.model.release();
    assert.match(await patient, /agent api finished.*\nok\n/);
    assert.match(await read(), /agent web finished.*\nok\n/);
  });
});
