// Small JSON records with a format version, private to the user and replaced in one step.
import { randomUUID } from "node:crypto";
import { mkdirSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { parseObject } from "../message/text.ts";
import { readBytes, unlessGone } from "./files.ts";

const VERSION = 1;
/** Ours are a few kilobytes at most, but anyone can put a file in an inbox. */
const MAX_RECORD_BYTES = 1024 * 1024;

export function makePrivateDir(dir: string): void {
  mkdirSync(dir, { recursive: true, mode: 0o700 });
}

export function writePrivateFile(path: string, text: string): void {
  const draft = join(dirname(path), `.${randomUUID()}.tmp`);
  try {
    writeFileSync(draft, text, { flag: "wx", mode: 0o600 });
    renameSync(draft, path);
  } catch (error) {
    rmSync(draft, { force: true });
    throw error;
  }
}

export function writeRecord(path: string, record: object): void {
  writePrivateFile(path, `${JSON.stringify({ version: VERSION, ...record })}\n`);
}

/** Undefined if there is no record. Throws if it is damaged, or from a later release. */
export function readRecord<Shape>(path: string): Shape | undefined {
  const bytes = unlessGone(() => readBytes(path, MAX_RECORD_BYTES));
  if (!bytes) return undefined;
  const { version, ...record } = parseObject<{ version: number }>(bytes.toString());
  if (version === undefined) throw new Error(`${path} is damaged`);
  if (version !== VERSION) throw new Error(`${path} has format ${version}, and this release reads ${VERSION}`);
  return record as Shape;
}
