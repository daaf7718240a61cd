// What passes between the session tools and the taiji app.
import assert from "node:assert/strict";
import { resolve } from "node:path";
import { test } from "node:test";
import { taijiHost } from "../../lib/children/taiji.ts";

test("a folder is made absolute, and a request has a minute", async () => {
  const echo = async (_title, [request], { timeout }) => JSON.stringify({ ...JSON.parse(request), timeout });
  const { params, timeout } = await taijiHost(echo, "/project")("create", { cwd: "sub" });
  assert.deepEqual([params.cwd, timeout], [resolve("/project/sub"), 60_000]);
});

test("a long history from the app is capped", async () => {
  const messages = Array(100).fill({ role: "assistant", content: "x".repeat(5000) });
  const history = await taijiHost(async () => JSON.stringify({ messages }), "/project")("history", { sessionId: "x" });
  assert.ok(history.truncated && JSON.stringify(history).length < 25_000);
});
