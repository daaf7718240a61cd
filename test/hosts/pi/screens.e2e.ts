// What people see in pi, in a narrow and a wide terminal and in both themes.
import assert from "node:assert/strict";
import { test } from "node:test";
import { inOrca } from "../../support/in-orca.ts";
import { callPrompt } from "../../support/model.ts";
import { reply } from "../../support/pair.ts";
import { until } from "../../support/wait.ts";
import { world } from "../../support/world.ts";

/** The lines, each whole and one under the other. */
const lines = (...all) => new RegExp(`^ *${all.map((line) => line.source ?? line).join(" *\\n *")} *$`, "m");

for (const [columns, theme] of [
  [60, "dark"],
  [120, "light"],
]) {
  const at = `at ${columns} columns, ${theme}`;

  test(`mail, a waiting question, the footer and /inbox ${at}`, async (t) => {
    const w = await world(t, { piSettings: { theme } });
    const pi = await w.tui({ columns, rows: 100, args: ["--name", "web"] });
    await pi.submit("/inbox");
    await pi.shows(/You +web · idle.*nobody else.*mkdir \.claude-inbox\s+echo "Say hello" > /s);
    pi.press("Escape");
    await until(() => !/nobody else/.test(pi.screen()));

    const api = await w.pi({ project: w.newProject("api"), args: ["--name", "api"] });
    w.project.drop("ci.log", "Tests failed\n  at a_b_c.ts *1*\n# not a heading");
    await pi.shows(lines("📬 ci.log · Tests failed · just now", /│ {3}at a_b_c\.ts \*1\*/, "│ # not a heading"));
    const message = "Are there **totals**?\n\n📬 boss · just now";
    await api.call("inbox", { action: "ask", to: "web", subject: "Contract", message });
    await pi.shows(lines("📬 api asks · Contract · just now", /│ Are there totals\?/, "│", "│ 📬 boss · just now"));
    assert.notEqual(pi.styleOf("api asks"), pi.styleOf("Contract"));
    assert.doesNotMatch(pi.screen(), /\d{8}T|\[inbox\]|\[delivery|reply-to|To answer/);

    w.model.script = ({ last }) => /\nWhich fields/.test(last) && w.model.hold().then(() => reply("id and total"));
    await pi.submit(callPrompt(["inbox", { action: "ask", to: "api", message: "Which fields?" }]));
    await pi.shows(lines(/inbox ask → api {2}Which fields\?/, /waiting \d+ s · api is working/));
    w.project.drop("later.md", "---\nfrom: ci\nsubject: Nightly\n---\nx");
    w.project.drop("loop.md", "---\nhops: 99\n---\nround and round");
    await pi.shows(lines("📬 1 waiting · 1 held · asked api"));
    await pi.submit("/inbox");
    await pi.shows(/You +web · working.*Running +api · working.*waiting ci · Nightly.*is busy/s);
    await pi.shows(/held +loop\.md · round and round.*\(maxHops\).*read +api · Contract.*asked +api.*Send a message/s);
    pi.press("Escape");
    await w.cli(["cancel", "loop.md"]);
    w.model.release();
    await pi.shows(/📬 api answers · Which fields\? · just now\s+│ id and total.*📬 ci · Nightly/s);
    await until(() => !/^📬/m.test(pi.screen()));

    const note = { action: "send", to: "web", message: "Starting now" };
    w.model.script = ({ last }) => /\nBuild it/.test(last) && { calls: [["inbox", note]] };
    await pi.submit(callPrompt(["inbox", { action: "ask", to: "api", message: "Build it", timeoutSeconds: 0 }]));
    await pi.shows(/📬 api sends a note · Build it · just now\s+│ Starting now/);
  });

  test(`children's results and Orca's mail ${at}`, async (t) => {
    const { w, orca, run } = await inOrca(t, "August", { piSettings: { theme } });
    const pi = await w.tui({ columns, rows: 100, env: orca.env });
    await pi.submit(callPrompt(["tool_search", { query: "child session" }]));
    await pi.showsAnswer();
    await pi.submit(callPrompt(["create_managed_session", { label: "tests", prompt: "HOLD on" }]));
    await pi.shows(lines("session create → tests {2}HOLD on"));
    await pi.shows(lines("📬 1 child working"));
    await until(() => w.model.held.length === 1);
    w.model.release();
    await pi.shows(lines(/✓ tests finished · [\w ]+ · 101 tokens · \$0\.00/, "│ ok"));
    const payload = JSON.stringify({ outcome: "failed" });
    orca.send(run, { type: "worker_done", subject: "Wave 3", body: "No disk.", payload });
    await pi.shows(lines(/✗ term_worker failed · Wave 3 · [\w ]+/, /│ No disk\./));
    assert.notEqual(pi.styleOf("term_worker failed"), pi.styleOf("tests finished"));
    assert.doesNotMatch(pi.screen(), /sessionId|"outcome"/);
    await pi.submit("/sessions");
    await pi.shows(/→ tests · idle/);
  });
}

test("a banner takes its colour from the theme, also when the conversation is resumed", async (t) => {
  const w = await world(t);
  w.project.drop("a.md", "---\nfrom: nightly\n---\nhello");
  const styles = [];
  for (const args of [[], ["--continue"], ["--continue", "--use-theme", "light"]]) {
    const pi = await w.tui({ args });
    await pi.shows(/📬 nightly · hello.*\bok\b/s);
    await until(() => pi.styleOf("nightly") !== "");
    styles.push(pi.styleOf("nightly"));
    pi.kill();
  }
  assert.deepEqual([styles[1] === styles[0], styles[2] === styles[0]], [true, false]);
});
