import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { commitAll } from "../../support/scratch.ts";
import { until } from "../../support/wait.ts";
import { world } from "../../support/world.ts";

test("while paused, /inbox reads, delivers, repeats and discards single messages, and gives a mistyped send back", async (t) => {
  const w = await world(t);
  const pi = await w.pi();
  await pi.command("/inbox pause");
  for (const name of ["one two.md", "junk.md", "stays.md"]) w.project.drop(name, `---\nfrom: ci\n---\ntext of ${name}`);
  await until(() => /3 waiting/.test(pi.footer));
  assert.match(await pi.command("/inbox"), /waiting junk\.md · from ci · \d+s ago · paused/);
  assert.match(await pi.command("/inbox read junk.md"), /text of junk\.md/);
  await pi.command("/inbox discard junk.md");
  assert.ok(existsSync(join(w.project.archive, ".discarded", "junk.md")));
  await pi.command("/inbox deliver one two.md");
  await until(() => w.project.read().length === 1);
  await pi.command('/inbox again "one two.md"');
  await until(() => w.timesStored("text of one two.md") === 2 && w.project.read().length === 1);
  assert.deepEqual([w.project.waiting(), w.timesStored("junk")], [["stays.md"], 0]);
  assert.match(await pi.command("/inbox nonsense"), /takes one of: status, browse/);
  assert.match(await pi.command("/inbox send nobody my long text"), /No running session or project/);
  assert.equal(pi.events.find(({ method }) => method === "set_editor_text").text, "/inbox send nobody my long text");
});

for (const columns of [60, 120]) {
  test(`the dialogs and completion work at ${columns} columns with Chinese and emoji`, async (t) => {
    const w = await world(t);
    w.project.drop("合同🎉.md", `---\nfrom: 计划者\nsubject: ${"接口已更改🚀".repeat(8)}\n---\n请看第二节 👩‍💻`);
    commitAll(w.project.dir);
    const pi = await w.tui({ columns });
    await pi.shows(/📬 1 held/);
    const choose = async (option, ...keys) => {
      await pi.submit("/inbox");
      await pi.shows(/→ (held +合同🎉|read +计划者 · 接口)/);
      pi.press("Enter");
      await pi.shows(option);
      pi.press(...keys, "Enter");
    };
    await choose(/1\. Read it/);
    await pi.shows(/请看第二节/);
    assert.equal(w.model.requests.length, 0);
    await choose(/2\. Release it/, "Down");
    await until(() => w.project.read().length === 1);
    await choose(/2\. Deliver it again/, "Down");
    await until(() => w.timesStored("请看第二节") === 2);

    await w.pi({ project: w.newProject("api"), args: ["--name", "审查 员🔍"] });
    pi.type("/inbox send ");
    await pi.shows(/→ 审查 员🔍/);
    pi.press("Tab");
    await pi.shows(/\/inbox send "审查 员🔍"/);
    await pi.submit(" 你好 👋");
    await pi.shows(/Queued for 审查 员🔍/);
    await w.request("你好 👋");
  });
}
