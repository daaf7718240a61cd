// The builds that a soak installs: the last release, this one, and broken ones for the auditor to catch.
import { readFileSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { copySource } from "../support/package.ts";
import { LAST_RELEASE, unpackRelease } from "../support/released.ts";
import { write } from "../support/scratch.ts";
import { ROOT } from "../support/world.ts";

export const SABOTAGE = {
  "no late bytes": {
    file: "inbox/source.ts",
    code: "await this.#followDelivered();",
    broken: "",
    finding: "lost",
    shownBy: "abort",
  },
  "releases without looking for the receipt": {
    file: "delivery/decide.ts",
    code: 'receipt === "found"',
    broken: 'receipt === "found" && owner !== "dead"',
    finding: "doubled",
    shownBy: "kill -9 just after storing",
  },
  "commits with no receipt": {
    file: "delivery/decide.ts",
    code: 'receipt === "found"',
    broken: '(receipt === "found" || owner === "dead")',
    finding: "lost",
    shownBy: "kill -9 just before storing",
  },
  "keeps an Orca batch only in memory": {
    file: "orca/consumer.ts",
    code: "this.#source.save(reply.messages, request.runId);",
    broken: "this.#source.hold({}, { messages: reply.messages, runId: request.runId });",
    finding: "lost",
    shownBy: "kill -9 of a paused coordinator",
    contract: "released",
  },
  "takes mail for gone when its inbox is deleted": {
    file: "ledger/missing.ts",
    code: "renewed > copy.stats.mtimeMs",
    broken: "false",
    finding: "lost",
    shownBy: "git clean -xfd",
    disruptions: 4,
  },
  "delivers the words of an edited file": {
    file: "inbox/batch.ts",
    code: "readContent(copy.path, copy, inlineBytes)",
    broken: "readContent(path, { name, stats }, inlineBytes)",
    finding: "altered",
    shownBy: "a search-and-replace",
    disruptions: 1,
  },
  "reports the mail of a deleted project as read": {
    file: "ledger/missing.ts",
    code: '"discarded" : "gone"',
    broken: '"discarded" : "stored"',
    finding: "misreported",
    shownBy: "a removed worktree",
    disruptions: 1,
  },
  "writes a record through a link": {
    file: "inbox/archive.ts",
    code: "writeRecord(join(spool.archive, RECENT), ",
    broken: 'process.getBuiltinModule("node:fs").writeFileSync(join(spool.archive, RECENT), "{}", ',
    finding: "outside",
    shownBy: "a container plants links",
    disruptions: 3,
  },
  "keeps a moved transcript's old path": {
    file: "transcripts/receipt.ts",
    code: "if (statOf(path)) return path;",
    broken: "return path;",
    finding: "lost",
    shownBy: "Claude Code enters a worktree",
    agents: ["claude"],
  },
};

/** One kill may not show a fault: another session can commit the claim while its owner is still dying. */
export function soakOf(sabotage) {
  const { contract, agents, shownBy, disruptions = 6 } = SABOTAGE[sabotage];
  return { sabotage, contract, agents, messages: 50 * disruptions, disruptions, only: shownBy };
}

function sabotaged(dir, { file, code, broken }) {
  symlinkSync(join(ROOT, "node_modules"), join(copySource(dir), "node_modules"));
  const path = join(dir, "lib", file);
  const source = readFileSync(path, "utf8");
  if (!source.includes(code)) throw new Error(`${file} has changed, and the sabotage no longer applies.`);
  write(path, source.replace(code, broken));
  return dir;
}

/** `name` is the last release, a name in SABOTAGE, or nothing for this one. Returns its folder. */
export function build(w, name) {
  const dir = join(w.home, "builds", String(name));
  return name === LAST_RELEASE ? unpackRelease(dir, name) : name ? sabotaged(dir, SABOTAGE[name]) : ROOT;
}

/** pi sessions get it when they next load. */
export function install(w, dir = ROOT) {
  const link = join(w.agentDir, "extensions", "pi-inbox-monitor");
  rmSync(link, { force: true });
  symlinkSync(dir, link);
}
