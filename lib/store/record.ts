// Small JSON records with a format version, private to the user and replaced in one step.
import { parseObject } from "../message/text.ts";
import { readBytes, unlessGone, writeAtomically } from "./door.ts";

/** Ours are a few kilobytes at most, but anyone can put a file in an inbox. */
const MAX_RECORD_BYTES = 1024 * 1024;

export function writeRecord(path: string, record: object, version = 1, mtime?: Date): void {
  writeAtomically(path, `${JSON.stringify({ version, ...record })}\n`, { mtime });
}

/** Undefined if there is no record. Throws if it is damaged, or from a later release. */
export function readRecord<Shape>(path: string, latestVersion = 1): Shape | undefined {
  const bytes = unlessGone(() => readBytes(path, MAX_RECORD_BYTES));
  if (!bytes) return undefined;
  const { version, ...record } = parseObject<{ version: number }>(new TextDecoder().decode(bytes));
  if (typeof version !== "number") throw new Error(`${path} is damaged`);
  if (version > latestVersion)
    throw new Error(`${path} has format ${version}, and this release reads ${latestVersion}`);
  return record as Shape;
}

/** For records whose loss hides nothing else. */
export function readRecordIfSound<Shape>(path: string, latestVersion = 1): Shape | undefined {
  try {
    return readRecord<Shape>(path, latestVersion);
  } catch {
    return undefined;
  }
}
