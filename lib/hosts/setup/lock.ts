// Lets only one `setup` run at a time. Two runs would both find a setting missing, and both add it.

import { homedir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { Owner } from "../../delivery/source.ts";
import { codeOf } from "../../message/text.ts";
import { createFile, remove, statOf } from "../../store/door.ts";
import { ifReadable } from "../../store/files.ts";
import { lifeOf, thisProcess } from "../../store/owner.ts";
import { readRecordIfSound } from "../../store/records.ts";
import { inTurn } from "../../store/turn.ts";

const RETRY_MS = 100;
/** No set-up takes this long, so we remove an older lock, whoever made it. */
const LONGEST_MS = 5 * 60_000;

function isAbandoned(lock: string): boolean {
  const { owner } = readRecordIfSound<{ owner: Owner }>(lock) ?? {};
  const ageMs = Date.now() - (statOf(lock)?.mtimeMs ?? Infinity);
  return (!!owner && lifeOf(owner) === "dead") || ageMs > LONGEST_MS;
}

export async function whileLocked<Result>(task: () => Promise<Result>): Promise<Result> {
  const path = join(homedir(), ".pi-inbox-setup.lock");
  for (; ; await sleep(RETRY_MS)) {
    try {
      createFile(path, JSON.stringify({ version: 1, owner: thisProcess() }));
      return task().finally(() => remove(path));
    } catch (error) {
      if (codeOf(error) !== "EEXIST") throw error;
    }
    // Only one waiting run at a time may judge the lock. Otherwise it could remove one that another has just made.
    if (isAbandoned(path)) ifReadable(() => inTurn(homedir(), path, () => isAbandoned(path) && remove(path)));
  }
}
