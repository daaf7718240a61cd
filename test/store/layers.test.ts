import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { posix } from "node:path";
import { test } from "node:test";
import { ROOT } from "../support/world.ts";

const { basename, join, sep } = posix;
const files = readdirSync(join(ROOT, "lib"), { recursive: true }).map((path) => path.replaceAll("\\", sep));
const sources = files.filter((path) => path.endsWith(".ts"));
const allCode = files.filter((path) => /\.(ts|mjs)$/.test(path));
const matching = (pattern, among = sources) =>
  among.filter((path) => pattern.test(readFileSync(join(ROOT, "lib", path), "utf8")));
const importsOf = (path) =>
  [...readFileSync(join(ROOT, "lib", path), "utf8").matchAll(/(?:from |import\()"(\.[^"]*\.ts)"/g)].map(([, other]) =>
    join(path, "..", other),
  );

test("the core names no agent", () => {
  assert.deepEqual(
    matching(/\b(pi(?!-inbox)|claude code|codex|opencode|copilot)\b/i).filter((path) =>
      /^(delivery|message|post|session|reports)/.test(path),
    ),
    [],
  );
});

test("only the code that obeys decide ends a claim", () => {
  assert.deepEqual(matching(/\.(commit|release)\(|claim\[action\]/), [join("delivery", "open-claims.ts")]);
});

test("outside its screens and children, no host reaches into the mailbox", () => {
  const hosts = matching(/\.(queue|guard|housekeeping)\b/).filter((path) => path.startsWith("hosts"));
  assert.deepEqual(
    hosts.filter((path) => !/\/(ui|children)\//.test(path)),
    [],
  );
});

test("no agent's folder imports another's, and only the rows import any", () => {
  const agentOf = (path) => /^hosts\/(?!setup)([\w-]+)\//.exec(path)?.[1];
  const crossing = sources.flatMap((path) =>
    importsOf(path).flatMap((other) => (agentOf(other) && agentOf(other) !== agentOf(path) ? path : [])),
  );
  assert.deepEqual([...new Set(crossing)], [join("cli", "main.ts"), join("hosts", "agents.ts")]);
});

test("no file imports itself in a circle, not even for a type", () => {
  const done = new Set();
  const visit = (path, trail) => {
    assert.ok(!trail.includes(path), [...trail.slice(trail.indexOf(path)), path].join(" → "));
    if (!done.has(path)) for (const other of importsOf(path)) visit(other, [...trail, path]);
    done.add(path);
  };
  for (const path of sources) visit(path, []);
});

test("only the door touches what is under an inbox", () => {
  const handlers = /^(post|session|reports|cli|inbox|store\/(spool|claims|record))/;
  // These look at the repository, at the folders above the project, and at a file that the user attaches.
  const lookingElsewhere = ["draft.ts", "git.ts", "synced.ts"];
  const users = matching(/"node:fs/).filter((path) => handlers.test(path));
  assert.deepEqual(users.map((path) => basename(path)).sort(), lookingElsewhere);
});

test("no two folders import each other, by however long a way, and not even for a type", () => {
  const folderOf = (path) => (path.includes(sep) ? path.split(sep)[0] : "the root");
  const order = ["message", "delivery", "store", "transcripts", "inbox", "ledger", "post", "session", "reports"];
  order.push("orca", "children", "loader", "hosts", "cli", "api.d.ts", "the root");
  const upward = sources.flatMap((path) =>
    importsOf(path)
      .filter((other) => other !== "api.d.ts" && order.indexOf(folderOf(other)) > order.indexOf(folderOf(path)))
      .map((other) => `${path} → ${other}`),
  );
  assert.deepEqual([upward, sources.map(folderOf).filter((folder) => !order.includes(folder))], [[], []]);
});

test("pi-inbox send loads nothing of the receiving half", () => {
  const loaded = new Set([join("cli", "main.ts"), join("cli", "send.ts")]);
  for (const path of loaded) {
    const values = readFileSync(join(ROOT, "lib", path), "utf8").matchAll(
      /^import (?!type )[^;]*from "(\.[^"]*\.ts)"/gm,
    );
    for (const [, other] of values) loaded.add(join(path, "..", other));
  }
  assert.deepEqual(
    [...loaded].filter((path) =>
      /^(session|reports)|(queue|open-claims|listing|late-bytes|standing|watch)\.ts/.test(path),
    ),
    [],
  );
});

test("the core reads no clock but the one that it is given", () => {
  const core = /^(inbox|ledger|post|session|reports)/;
  // These time a process, a watcher, or an age that is only shown.
  const apart = ["far.ts", "machines.ts", "presence.ts", "ssh.ts", "untrusted.ts", "watch.ts"];
  const readers = matching(/Date\.now\(|steadyNow\(|setTimeout\(/).filter((path) => core.test(path));
  assert.deepEqual(readers.map((path) => basename(path)).sort(), apart);
});

test("only the platform module asks which platform this is", () => {
  const asking = matching(/process\.platform|IS_WINDOWS/, allCode);
  assert.deepEqual(
    asking.filter((path) => !path.startsWith("store/platform/")),
    [],
  );
});

test("no program that we start in the background opens a console window on Windows", () => {
  const hidden = matching(/windowsHide: true|\.\.\.invocation\(/, allCode);
  // The first starts sh, the second the user's editor in the same terminal, and the third lsof.
  const apart = ["cli/pi-inbox.mjs", "cli/top/terminal.ts", "store/platform/writers.ts"];
  assert.deepEqual(
    matching(/"node:child_process"|childProcess\(\)/, allCode)
      .filter((path) => !hidden.includes(path))
      .sort(),
    apart,
  );
});

test("only Windows waits on the agent's thread for the disk to be flushed", () => {
  assert.deepEqual(matching(/f(data)?syncSync/, allCode), ["store/platform/flush.ts"]);
});
