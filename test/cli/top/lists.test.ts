// What `top` lists, in which order, and how a person moves about in it.

import assert from "node:assert/strict";
import { test } from "node:test";
import { failListing, systemError } from "../../support/mock-fs.ts";
import { SPECS, simulate } from "../../support/simulated.ts";
import { KEYS, openTop } from "../../support/top.ts";

const startIn = (w, name) => w.start(SPECS[0], { name, project: w.newProject(name) });
const askUser = (agent, message) => agent.call({ action: "ask", to: "user", message, timeoutSeconds: 0 });

async function busyTeam(t) {
  const w = simulate(t);
  const agents = [];
  for (let index = 10; index < 22; index++) agents.push(await startIn(w, `s${index}`));
  for (let index = 0; index < 25; index++) await w.script().send("user", { message: `notice ${index}` });
  return { w, agents };
}

test("a question comes before 25 older notices, and each part says how much is out of view", async (t) => {
  const { w, agents } = await busyTeam(t);
  await askUser(agents[0], "May I drop the orders table?");
  const top = await openTop(w);
  const { lines } = top.frame();
  assert.equal(lines.length, 24);
  assert.match(lines[1], /▸ s10 asks +\w+ +May I drop the orders table\?/);
  for (const [title, total] of [
    ["For you \\(1\\) \\+ 25 notices", 26],
    ["Sessions \\(12\\)", 12],
    ["Traffic \\(26\\)", 26],
  ]) {
    const [, hidden, rows] = new RegExp(`${title} +↓ (\\d+) more\\n((?: [▸ ] .*\\n)+)`).exec(top.text());
    assert.equal(Number(hidden) + rows.trimEnd().split("\n").length, total);
  }
});

test("a dialog, a failing provider and held mail are for you, before any notice", async (t) => {
  const w = simulate(t);
  const [api, web] = [await startIn(w, "api"), await startIn(w, "web")];
  await w.script().send("user", { message: "a notice" });
  await api.type();
  await api.tell({ type: "dialog", isOpen: true });
  await web.tell({ type: "request ended", error: "429 slow down" });
  w.drop("loop.md", "---\nhops: 99\n---\nx");
  await w.clock.advance(1000);
  assert.match(
    (await openTop(w)).text(),
    /^ For you \(3\) \+ 1 notice\n.*api .*needs you: a dialog is open\n.*web .*failing: 429 slow down\n.*held in project.*\n.*a notice\n/,
  );
  assert.deepEqual(
    (await w.json(["top"])).blocked.map(({ name, state }) => [name, state]),
    [
      ["api", "needs you"],
      ["web", "failing"],
    ],
  );
});

test("Tab, Home, End and paging move within the parts, each of which keeps its place", async (t) => {
  const top = await openTop((await busyTeam(t)).w);
  await top.press("\t", KEYS.end);
  assert.match(top.selected(), /^s21/);
  await top.press("\t", KEYS.pageDown);
  assert.match(top.text(), /Sessions \(12\) +↑ \d+ more\n.*s21.*Traffic \(25\) +↑ 1 more {2}↓ \d+ more/s);
  await top.press(KEYS.backTab);
  assert.match(top.selected(), /^s21/);
  await top.press(KEYS.home, KEYS.up);
  assert.match(top.selected(), /notice 0$/);
});

test("the filter narrows every part, in either case, until Esc", async (t) => {
  const top = await openTop((await busyTeam(t)).w);
  const filtered = await top.press("/NOTICE 17\r");
  assert.deepEqual(filtered.match(/notice \d+/g), ["notice 17", "notice 17"]);
  assert.match(filtered, /Sessions \(12\) · 0 shown/);
  assert.match(await top.escape(), /s10/);
});

test("End reaches the oldest mail of a ledger that is longer than what top reads at first", async (t) => {
  const w = simulate(t);
  const { ledger } = w.openHome();
  const entryOf = (_, index) => ({
    ...ledger.entryOf("stored", w.project.dir, {
      id: `${index}`,
      name: `${index}`,
      headers: { subject: `s${index}.` },
    }),
    at: w.clock.date() - 5000 + index,
  });
  ledger.journal.append(Array.from({ length: 3000 }, entryOf));
  const top = await openTop(w);
  assert.match(top.text(), /Traffic \(400\+\) +↓ \d+\+ more/);
  assert.match(await top.press(KEYS.end), /Traffic \(3000\)/);
  assert.match(top.selected(), /s0\.$/);
});

test("a session's page has its task, its queue and its latest exchange", async (t) => {
  const w = simulate(t);
  const [lead, web] = [await startIn(w, "lead"), await startIn(w, "web")];
  await web.woken(() => lead.call({ action: "ask", to: "web", message: "Build the form.", timeoutSeconds: 0 }));
  await w.cli(["send", "web", "Then rebase.", "--from", "ci"]);
  await lead.type();
  await w.clock.advance(1000);
  await web.call({ action: "ask", to: "lead", message: "Which fields?\nAll of them?", timeoutSeconds: 0 });
  const top = await openTop(w);
  assert.match(
    await top.press(KEYS.down, "\r"),
    /web · pi · working.*Task:\n.*lead asks web · Build the form\..*Queue:\n.*ci → web · Then rebase\..*Latest exchange:.*web asks lead.*Which fields\?\n All of them\?/s,
  );
});

test("a wide screen has the selected message's words beside the lists, and ? lists the keys", async (t) => {
  const w = simulate(t);
  await w.cli(["send", "user", "First line.\nSecond line."]);
  assert.doesNotMatch((await openTop(w)).text(), /Second line/);
  const wide = await openTop(w, { width: 200, height: 50 });
  assert.match(wide.text(), /│ Second line\./);
  assert.match(await wide.press("?"), /Dismiss all the notices/);
});

test("mail for later says when it is due", async (t) => {
  const w = simulate(t);
  await w.cli(["send", ".", "Check the build.", "--at", "2099-05-06T07:08"]);
  assert.match((await openTop(w)).text(), /1 for later, due 05-06 07:08\n.*due 05-06 07:08 +Check the build\./);
});

test("while nothing changes, an update reads nothing again", async (t) => {
  const { w } = await busyTeam(t);
  await w.clock.advance(2000);
  const top = await openTop(w);
  w.clock.dateAheadMs = 86_400_000;
  await top.tick();
  await w.clock.advance(6000);
  assert.equal(await w.settled(top.board.update()), false);
  await w.cli(["send", "user", "news"]);
  assert.match(await top.tick(), /26 notices/);
});

test("a question that comes while a page is open is named below it, and the page follows its session", async (t) => {
  const w = simulate(t);
  const api = await startIn(w, "api");
  const top = await openTop(w);
  await top.press("\r");
  await askUser(api, "May I?");
  assert.match(await top.tick(), /api · pi · needs you.*New for you: api asks · May I\?/s);
  await api.quit();
  assert.match(await top.tick(), /no longer on the list\.\n ↑↓ scroll/);
});

test("mail for later is for you as soon as it is due", async (t) => {
  const w = simulate(t);
  await w.cli(["send", "user", "A reminder.", "--in", "5s"]);
  const top = await openTop(w);
  assert.match(await top.tick(), /Nothing waits for you/);
  await w.clock.advance(3000);
  assert.match(await top.tick(), /1 notice\n/);
});

test("an inbox that cannot be read is reported, and the rest is still shown", async (t) => {
  const w = simulate(t);
  await w.cli(["send", w.newProject("closed").dir, "text"]);
  await startIn(w, "api");
  failListing(t, (path) => path.includes("closed"), systemError("EACCES", "permission denied"));
  const top = await openTop(w);
  assert.match(`${top.text()}${top.problems}`, /api +pi.*closed.*EACCES/s);
});
