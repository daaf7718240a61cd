// Lets one process at a time move a file that several may want.
//
// On Linux and macOS, only one of two renames of a file succeeds. On Windows both can, because a rename there first opens
// the file and then moves whatever it has opened. An exclusive create has one winner everywhere, so a process creates a
// token before it renames, and removes the token afterwards.

import { join } from "node:path";
import type { Owner } from "../delivery/source.ts";
import { codeOf } from "../message/text.ts";
import { createFile, remove, statOf } from "./door.ts";
import { digest, ifReadable } from "./files.ts";
import { lifeOf, thisProcess } from "./owner.ts";
import { patiently } from "./platform/files.ts";
import { readRecordIfSound } from "./records.ts";

/**
 * A token that is older than this was left by a process that died. A move takes far less, even if a virus scanner delays
 * it.
 */
const ABANDONED_MS = 30_000;
/** Each process that dies during a move leaves one token. This bound matters only if somebody has planted many. */
const MAX_TOKENS = 100;

function isAbandoned(token: string): boolean {
  const stats = statOf(token);
  if (!stats) return false;
  const { owner } = readRecordIfSound<{ owner?: Owner }>(token) ?? {};
  const hasDied = ifReadable(() => owner && owner.pid > 0 && lifeOf(owner) === "dead");
  return hasDied || !stats.isFile() || Math.abs(Date.now() - stats.mtimeMs) > ABANDONED_MS;
}

/**
 * Creates a token. Returns the paths of the abandoned tokens that came before it, and then its own. An abandoned token is
 * passed over rather than removed, since two processes that both removed it could both go on.
 */
function takeTurn(dir: string, name: string): string[] {
  const record = JSON.stringify({ version: 1, owner: thisProcess() });
  for (const tokens: string[] = []; tokens.length < MAX_TOKENS; ) {
    const token = join(dir, `.turn-${digest(name)}-${tokens.length}`);
    tokens.push(token);
    try {
      createFile(token, record, { mode: 0o666 });
      return tokens;
    } catch (error) {
      if (codeOf(error) !== "EEXIST") throw error;
      if (!isAbandoned(token)) break;
    }
  }
  throw Object.assign(new Error(`another process is moving ${name}`), { code: "EBUSY" });
}

/**
 * Calls `move` while no other process may move the thing with this name. The tokens are kept in `dir`. If another process
 * keeps its turn for more than a moment, this throws an error with the code EBUSY.
 */
export function inTurn<Result>(dir: string, name: string, move: () => Result): Result {
  const tokens = patiently(() => takeTurn(dir, name));
  let finished = tokens.slice(-1);
  try {
    const result = move();
    finished = tokens;
    return result;
  } finally {
    for (const token of finished) ifReadable(() => remove(token));
  }
}
