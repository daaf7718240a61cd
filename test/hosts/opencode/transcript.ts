// Writes opencode 1's database, for the contract test.
import { randomUUID } from "node:crypto";
import { mkdirSync } from "node:fs";
import { dirname } from "node:path";
import { DatabaseSync } from "node:sqlite";

export const stays = true;
export const isDatabase = true;
export const transcriptAt = (path) => `${path}#ses_1`;

export function inDatabase(transcript, task) {
  const [path] = transcript.split("#");
  mkdirSync(dirname(path), { recursive: true });
  const database = new DatabaseSync(path);
  database.exec(`PRAGMA synchronous = OFF; CREATE TABLE IF NOT EXISTS message (id, data);
    CREATE TABLE IF NOT EXISTS session AS SELECT 'ses_1' AS id;
    CREATE TABLE IF NOT EXISTS part (message_id, session_id, time_created, time_updated, data)`);
  task(database);
  database.close();
}

export const writePart = (transcript, role, part) =>
  inDatabase(transcript, (database) => {
    const [id, now] = [randomUUID(), Date.now()];
    database.prepare("INSERT INTO message VALUES (?, ?)").run(id, JSON.stringify({ role }));
    database.prepare("INSERT INTO part VALUES (?, 'ses_1', ?, ?, ?)").run(id, now, now, JSON.stringify(part));
  });

export const given = (transcript, text) => writePart(transcript, "user", { type: "text", text });
export const said = (transcript, text) => writePart(transcript, "assistant", { type: "text", text });
