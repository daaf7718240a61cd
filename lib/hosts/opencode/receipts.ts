// opencode keeps every conversation in one SQLite database. A transcript's path is `<database>#<session id>`.
import { spawnSync } from "node:child_process";
import { existsSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { causeOf, clip, oneLine, parseObject } from "../../message/text.ts";
import { findProgram } from "../../store/platform/programs.ts";
import { unknownEntry } from "../../transcripts/format.ts";
import type { Receipts } from "../../transcripts/receipt.ts";

type Values = (string | number)[];
type Row = { role: string; type: string; isNew: number; hasId: number };

const QUERY = `
  SELECT DISTINCT json_extract(m.data, '$.role') AS role, json_extract(p.data, '$.type') AS type, p.time_created >= ? AS isNew,
    instr(lower(coalesce(json_extract(p.data, '$.state.output'), json_remove(p.data, '$.state'))), ?) > 0 AS hasId
  FROM part p JOIN message m ON m.id = p.message_id WHERE p.session_id = ? AND p.time_updated >= ?`;
/** This margin allows for a clock that is set back between the claim and its receipt. */
const SLACK_MS = 86_400_000;
const IN_BUN = `const [path, sql, values] = JSON.parse(process.env.QUERY);
  console.log(JSON.stringify({ rows: new (require("bun:sqlite").Database)(path, { readonly: true }).query(sql).all(...values) }));`;

/** Node 22 warns that the module is new, which would garble the screen of the agent that we run in. */
function nodeSqlite(): typeof import("node:sqlite") | undefined {
  const { emitWarning } = process;
  process.emitWarning = () => {};
  const sqlite = process.getBuiltinModule("node:sqlite");
  process.emitWarning = emitWarning;
  return sqlite;
}

/** opencode's executable is Bun, and acts as such on request. A claim could be planted, so it does not name the program. */
function queryWithBun(path: string, sql: string, values: Values): unknown[] {
  const usual = [
    process.env.PI_INBOX_OPENCODE,
    findProgram("opencode"),
    join(homedir(), ".opencode", "bin", "opencode"),
  ];
  const program = usual.find((each) => each && existsSync(each));
  if (!program) throw new Error("reading opencode's database takes Node 22.13, or opencode on the PATH");
  const env = { ...process.env, BUN_BE_BUN: "1", QUERY: JSON.stringify([path, sql, values]) };
  const { stdout, stderr, error } = spawnSync(program, ["-e", IN_BUN], {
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
    return database.prepare(sql).all(...values);
  } finally {
    database.close();
  }
}

export const receipts: Receipts = {
  placeIn: (path) => ({ path, offset: Date.now() }),
  check({ id, transcript: { path, offset } }) {
    const [, database = "", session = ""] = /^(.*)#(.*)$/s.exec(path) ?? [];
    let last: { version: string; seen: "found" | "passed" | "absent" } | undefined;
    return () => {
      const [main, log] = [database, `${database}-wal`].map((file) => statSync(file, { throwIfNoEntry: false }));
      if (!main || !session) return "absent";
      const version = [main.mtimeMs, main.size, log?.mtimeMs, log?.size].join();
      if (last?.version === version) return last.seen;
      const rows = query(database, QUERY, [offset, `[delivery ${id}]`, session, offset - SLACK_MS]) as Row[];
      const isReceipt = ({ role, type }: Row): boolean => type === "tool" || (type === "text" && role === "user");
      const sightings = rows.filter(({ hasId, role }) => hasId && role !== "assistant");
      const isFound = rows.some((row) => row.hasId && isReceipt(row));
      if (!isFound && sightings[0]) throw unknownEntry(sightings[0].type);
      const seen = isFound
        ? "found"
        : rows.some(({ role, isNew }) => role === "assistant" && isNew)
          ? "passed"
          : "absent";
      // A write in the same tick of the file system's clock would not show.
      if (Date.now() - Math.max(main.mtimeMs, log?.mtimeMs ?? 0) > 50) last = { version, seen };
      return seen;
    };
  },
};
