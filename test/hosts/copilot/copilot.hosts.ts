import assert from "node:assert/strict";
import { test } from "node:test";
import { callPrompt } from "../../support/model.ts";
import { until } from "../../support/wait.ts";
import { started, testMember } from "../members.ts";

testMember("copilot", "copilot", {
  headless: ["--allow-all-tools", "--silent", "-p"],
  resume: ["--continue"],
  newConversation: "/clear",
  quit: "/exit",
  async stop(terminal) {
    await terminal.pressUntil("Escape", (screen) => screen.includes("esc again"));
    terminal.press("Escape");
  },
  isSteered: true,
});

test("copilot: after /new only the conversation on the screen takes mail, and the old one again once it is back", async (t) => {
  const { w, agents, terminal, peer } = await started(t, "copilot");
  await w.flush();
  await agents.idle("copilot");
  await terminal.submit("/new");
  const ids = async () => (await agents.peers()).map(({ id }) => id);
  await until(async () => (await ids()).length === 1 && (await ids())[0] !== peer.id);
  w.project.drop("a.md");
  assert.doesNotMatch((await w.request("text of a.md")).text, /flush/);
  await agents.idle("copilot");
  await terminal.submit("/exit");
  await until(async () => (await ids()).join() === peer.id);
  w.project.drop("b.md");
  assert.match((await w.request("text of b.md")).text, /flush/);
  await agents.assertStoredOnce("text of a.md", "text of b.md");
});

test("copilot: a permission needs you, and a command in its shell acts for it", async (t) => {
  const { w, agents, terminal } = await started(t, "copilot", { allowed: [] });
  await w.pi({ project: w.newProject("api") });
  await terminal.submit(callPrompt(["bash", { command: "pi-inbox send api from-shell" }]));
  await until(async () => (await agents.peers()).some(({ state }) => state === "needs you"));
  await terminal.pressUntil("Enter", (screen) => !/Do you want/.test(screen));
  assert.match((await until(() => w.model.about("\nfrom-shell")[0])).last, /^\[inbox\] agent project #/);
});

test("copilot: mail keeps Plan mode, and is offered again if it came behind the picker of /rewind", async (t) => {
  const { w, agents, terminal } = await started(t, "copilot");
  await terminal.submit("first");
  await w.request("first");
  await agents.idle("copilot");
  await terminal.pressUntil("BTab", (screen) => screen.includes("· Plan ·"));
  await terminal.submit("/rewind");
  await terminal.shows(/Rewind to a previous point/);
  w.project.drop("a.md");
  assert.match((await w.request("text of a.md")).last, /\[\[PLAN\]\]/);
  await until(() => w.project.read().length === 1);
  await agents.idle("copilot");
  await terminal.pressUntil("Enter", (screen) => screen.includes("Conversation only"));
  terminal.press("Enter");
  await terminal.shows(/no longer in this conversation: a\.md.*pi-inbox\s+again\s+a\.md/s);
});
