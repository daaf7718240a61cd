// What the person does about mail that waits for a decision.
import { rmSync } from "node:fs";
import { join } from "node:path";
import { subjectOf } from "./reports.ts";

/** Releases the mail whose inbox git has deleted. */
export async function releaseDeleted({ cli, reports, senders: { lines } }) {
  for (const { name, subject, reason } of await reports.list()) {
    if (!/inbox was deleted/.test(reason)) continue;
    const line = lines.find((_, number) => subject === subjectOf(number));
    if (line) line.returns = (line.returns ?? 0) + 1;
    await cli(["release", name]);
  }
}

/** Clears what no session will ever take. The senders must have finished. */
export async function tidyUp({ w, cli, reports }) {
  for (const { name, reason } of await reports.list()) {
    // A broadcast waits for a session that has ended until a person releases it.
    if (/^\d{8}T/.test(name) && /is not running|inbox was deleted/.test(reason)) await cli(["release", name]);
    // `git stash pop` brings back a cancelled file, and the empty file of a writer who had yet to write.
    else if (/it is for nobody/.test(reason)) await cli(["cancel", name]);
    else if (/it is empty/.test(reason)) rmSync(join(w.project.inbox, name), { force: true });
  }
}
