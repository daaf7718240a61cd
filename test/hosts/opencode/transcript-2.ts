// Writes opencode 2's database, for the contract test.
import { mkdirSync } from "node:fs";
import { dirname } from "node:path";
import { DatabaseSync } from "node:sqlite";

export const stays = true;
export const isDatabase = true;
export const transcriptAt = (path) => `${path}#2:ses_1`;

function insert(transcript, table, type, data) {
  const [path] = transcript.split("#");
  mkdirSync(dirname(path), { recursive: true });
  const database = new DatabaseSync(path);
  database.exec(`PRAGMA synchronous = OFF; CREATE TABLE IF NOT EXISTS session_v2 AS SELECT 'ses_1' AS id;
    CREATE TABLE IF NOT EXISTS session_message (session_id, type, time_created, time_updated, data);
    CREATE TABLE IF NOT EXISTS session_part (session_id, type, time_created, time_updated, data);
    CREATE TABLE IF NOT EXISTS session_inbox (session_id, type, time_created, time_updated, payload)`);
  database
    .prepare(`INSERT INTO ${table} VALUES ('ses_1', ?, ?, ?, ?)`)
    .run(type, Date.now(), Date.now(), JSON.stringify(data));
  database.close();
}

export const writeMessage = (transcript, type, data) => insert(transcript, "session_message", type, data);
export const writePart = (transcript, part) => insert(transcript, "session_part", part.type, part);
export const enqueue = (transcript, text) => insert(transcript, "session_inbox", "user", { text });

export const given = (transcript, text) => writeMessage(transcript, "user", { text });
export const said = (transcript, text) => writeMessage(transcript, "assistant", { content: [{ type: "text", text }] });
