// opencode keeps every conversation in one SQLite database. A transcript's path is `<database>#<session id>` in version 1,
// and `<database>#2:<session id>` in version 2, which has other tables.

import { existsSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, join } from "node:path";
import { causeOf, clip, oneLine, parseObject } from "../../message/text.ts";
import { namesIn } from "../../store/door.ts";
import { findProgram } from "../../store/platform/programs.ts";
import { childProcess } from "../../store/platform/system.mjs";
import { unknownEntry } from "../../transcripts/format.ts";
import type { Receipts } from "../../transcripts/receipt.ts";

/**
 * The parameters of a query: the time of the claim, the delivery's last line, the session, and the earliest time to
 * search.
 */
type Values = { $at: number; $line: string; $session: string; $since: number };
/** `role` is "user" for what the model is given, "assistant" for its turn, and "queue" for what opencode has yet to store. */
type Row = { role: string; type: string; isNew: number; hasId: number };

/** Both queries end with a row that only says that this database has the conversation. */
const QUERY_1 = `
  SELECT json_extract(m.data, '$.role') AS role, json_extract(p.data, '$.type') AS type, p.time_created >= $at AS isNew,
    instr(lower(coalesce(json_extract(p.data, '$.state.output'), json_remove(p.data, '$.state'))), $line) > 0 AS hasId
  FROM part p JOIN message m ON m.id = p.message_id WHERE p.session_id = $session AND p.time_updated >= $since
  UNION SELECT 'session', '', 0, 0 FROM session WHERE id = $session`;
/**
 * In opencode 2, the parts of the model's turn are stored inside its message. The table `session_part` is empty so far,
 * but is meant for those parts, so we search it too.
 */
const QUERY_2 = `
  WITH recent AS (SELECT * FROM session_message WHERE session_id = $session AND time_updated >= $since),
    parts AS (
      SELECT json_extract(value, '$.type') AS type, value AS data
      FROM recent, json_each(recent.data, '$.content') WHERE recent.type = 'assistant'
      UNION ALL SELECT type, data FROM session_part WHERE session_id = $session AND time_updated >= $since)
  SELECT iif(type = 'assistant', type, 'user') AS role, iif(type IN ('user', 'synthetic'), 'text', type) AS type,
    time_created >= $at AS isNew, instr(lower(data), $line) > 0 AS hasId FROM recent
  UNION SELECT 'assistant', type, 0, instr(lower(json_extract(data, '$.state.content')), $line) > 0 FROM parts
  UNION SELECT 'queue', type, 0, instr(lower(payload), $line) > 0 FROM session_inbox WHERE session_id = $session
  UNION SELECT 'session', '', 0, 0 FROM session_v2 WHERE id = $session`;
/** This margin allows for a clock that is set back between the claim and its receipt. */
const SLACK_MS = 86_400_000;
const IN_BUN = `const [path, sql, values] = JSON.parse(process.env.QUERY);
  console.log(JSON.stringify({ rows: new (require("bun:sqlite").Database)(path, { readonly: true }).query(sql).all(values) }));`;

/**
 * Loads Node's SQLite module, if there is one. We silence Node 22's warning that the module is experimental, because the
 * warning would garble the screen of the agent that we run in.
 */
function nodeSqlite(): typeof import("node:sqlite") | undefined {
  const { emitWarning } = process;
  process.emitWarning = () => {};
  const sqlite = process.getBuiltinModule("node:sqlite");
  process.emitWarning = emitWarning;
  return sqlite;
}

/**
 * Runs a query with opencode's executable, which is a build of Bun and acts as plain Bun if `BUN_BE_BUN` is set. We never
 * take the program's path from a claim, because a claim could be planted.
 */
function queryWithBun(path: string, sql: string, values: Values): unknown[] {
  const usual = [
    process.env.PI_INBOX_OPENCODE,
    findProgram("opencode"),
    join(homedir(), ".opencode", "bin", "opencode"),
  ];
  const program = usual.find((each) => each && existsSync(each));
  if (!program) throw new Error("reading opencode's database takes Node 22.13, or opencode on the PATH");
  const env = { ...process.env, BUN_BE_BUN: "1", QUERY: JSON.stringify([path, sql, values]) };
  const { stdout, stderr, error } = childProcess().spawnSync(program, ["-e", IN_BUN], {
    env,
    cwd: homedir(),
    encoding: "utf8",
    timeout: 10_000,
    windowsHide: true,
  });
  const { rows } = parseObject<{ rows: unknown[] }>(stdout ?? "");
  if (rows) return rows;
  const cause = error ? causeOf(error) : (/^\w*Error: .*/m.exec(stderr)?.[0] ?? stderr);
  throw new Error(`opencode could not read its database: ${clip(oneLine(cause), 100)}`);
}

function query(path: string, sql: string, values: Values): unknown[] {
  const sqlite = nodeSqlite();
  if (!sqlite) return queryWithBun(path, sql, values);
  const database = new sqlite.DatabaseSync(path, { readOnly: true });
  try {
    database.exec("PRAGMA busy_timeout = 2000");
    return database.prepare(sql).all(values);
  } finally {
    database.close();
  }
}

/**
 * The databases that may hold the conversation. A build from another release channel, such as Nix's, calls its database
 * `opencode-<channel>.db`, and a plugin is not told the channel.
 */
function databasesFor(path: string): string[] {
  const folder = dirname(path);
  if (basename(path) !== "opencode.db" || !existsSync(folder)) return [path].filter(existsSync);
  return namesIn(folder).flatMap((name) => (/^opencode(-.+)?\.db$/.test(name) ? join(folder, name) : []));
}

/**
 * Queries each database. A database that cannot be read may belong to another version of opencode, so we throw its error
 * only if no other database has the conversation.
 */
function queryEach(databases: string[], sql: string, values: Values): Row[] {
  const faults: unknown[] = [];
  const rows = databases.flatMap((database) => {
    try {
      return query(database, sql, values) as Row[];
    } catch (error) {
      faults.push(error);
      return [];
    }
  });
  if (rows.length === 0 && faults.length > 0) throw faults[0];
  return rows;
}

function judge(rows: Row[], isFinal: boolean): "found" | "passed" | "absent" {
  const sightings = rows.filter(({ hasId }) => hasId);
  if (sightings.some(({ role, type }) => type === "tool" || (type === "text" && role === "user"))) return "found";
  // opencode 2 keeps its queue on disk, so mail that waits in the queue can still be stored after the terminal has gone.
  const isQueued = sightings.some(({ role }) => role === "queue");
  if (isQueued && isFinal) throw new Error("it waits in opencode's own queue until that conversation goes on");
  if (isQueued) return "absent";
  const unknown = sightings.find(({ role }) => role !== "assistant");
  if (unknown) throw unknownEntry(unknown.type);
  return rows.some(({ role, isNew }) => role === "assistant" && isNew) ? "passed" : "absent";
}

export const receipts: Receipts = {
  placeIn: (path) => ({ path, offset: Date.now() }),
  check({ id, transcript: { path, offset } }) {
    const [, database = "", isVersion2, session] = /^(.*)#(2:)?(.*)$/s.exec(path) ?? [];
    let last: { version: string; rows: Row[] } | undefined;
    return (isFinal) => {
      if (!session) return "absent";
      const databases = databasesFor(database);
      const files = databases.flatMap((each) => [each, `${each}-wal`]);
      const stats = files.flatMap((file) => statSync(file, { throwIfNoEntry: false }) ?? []);
      const version = stats.map(({ mtimeMs, size }) => [mtimeMs, size]).join();
      if (last?.version === version) return judge(last.rows, isFinal);
      // We cache the rows only if the files have not changed for a moment, because a further write in the same tick of the
      // file system's clock would not change `version`.
      const hasSettled = stats.every(({ mtimeMs }) => Date.now() - mtimeMs > 50);
      const values = { $at: offset, $line: `[delivery ${id}]`, $session: session, $since: offset - SLACK_MS };
      const rows = queryEach(databases, isVersion2 ? QUERY_2 : QUERY_1, values);
      last = hasSettled ? { version, rows } : undefined;
      return judge(rows, isFinal);
    };
  },
};
