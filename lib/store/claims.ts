// A folder of claims: one folder for each delivery, holding its record and whatever was claimed.

import { randomInt } from "node:crypto";
import { join } from "node:path";
import type { ClaimRecord, Mark } from "../delivery/source.ts";
import { causeOf } from "../message/text.ts";
import { createFile, entriesIn, isPlainName, makeDir, namesIn, removeFolder, removeTree, statOf } from "./door.ts";
import { currentClaim } from "./migrate.ts";
import { readRecord, writeRecord } from "./records.ts";

/** The file name of a claim's record. A dot-file is never a message, so no claimed file can have this name. */
export const RECORD = ".owner.json";
export const CLAIM_FORMAT = 2;
/** A claim has no record for an instant while it is opened or closed. If that lasts this long, its owner has died there. */
const ABANDONED_MS = 5000;
/**
 * The most claims that we list, and the most files in one. A real session has one or two claims, of a hundred files at
 * most.
 */
export const MAX_CLAIMS = 1000;

export interface StoredClaim<Extra = object> {
  dir: string;
  record: ClaimRecord & Partial<Extra>;
  untrustedReason?: string;
}

export function newDeliveryId(): string {
  // Digits cost the fewest tokens for their randomness.
  return String(randomInt(1e11, 1e12));
}

export function writeClaim(dir: string, record: ClaimRecord): void {
  writeRecord(join(dir, RECORD), record, CLAIM_FORMAT);
}

export function openClaim(root: string, record: ClaimRecord): string {
  const dir = join(root, record.id);
  makeDir(dir);
  try {
    writeClaim(dir, record);
  } catch (error) {
    removeFolder(dir);
    throw error;
  }
  return dir;
}

/**
 * Marks a claim with an empty dot-file, which earlier releases pass over. If that fails, only this process knows of the
 * mark.
 */
export function markClaim(dir: string, mark: Mark): void {
  try {
    createFile(join(dir, `.${mark}`), "");
  } catch {
    // The mark is there already, the claim has ended, or the disk is full.
  }
}

export function marksOf(dir: string): string[] {
  return entriesIn(dir, MAX_CLAIMS).flatMap((name) => /^\.(\w+)$/.exec(name)?.[1] ?? []);
}

/** Removes the record and the folder. Throws rather than remove a message. */
export function closeClaim(dir: string): void {
  const names = entriesIn(dir);
  if (names.some((name) => !name.startsWith("."))) throw new Error("a message is still in its claim");
  for (const name of names) removeTree(join(dir, name));
  removeFolder(dir);
}

export function listClaims<Extra = object>(root: string): StoredClaim<Extra>[] {
  return namesIn(root, MAX_CLAIMS).flatMap((id): StoredClaim<Extra>[] => {
    const dir = join(root, id);
    const stats = statOf(dir);
    if (!stats?.isDirectory()) return [];
    let untrustedReason = "its claim has no record of an owner";
    try {
      const record = readRecord<StoredClaim<Extra>["record"]>(join(dir, RECORD), CLAIM_FORMAT);
      const current = record && currentClaim(record);
      if (current && isWellFormed(current)) return [{ dir, record: current }];
    } catch (error) {
      untrustedReason = `its claim's record cannot be read (${causeOf(error)})`;
    }
    const isEmpty = namesIn(dir).length === 0;
    if (isEmpty && !statOf(join(dir, RECORD))) {
      if (Date.now() - stats.mtimeMs > ABANDONED_MS) closeClaim(dir);
      return [];
    }
    const record = { id, at: stats.mtimeMs, owner: { host: "", pid: 0, started: "" } };
    return [{ dir, record: record as StoredClaim<Extra>["record"], untrustedReason }];
  });
}

/** Anyone who can write to an inbox can write a claim's record, so its fields are checked before any is used. */
export function isWellFormed(record: Partial<ClaimRecord> & { files?: unknown }): boolean {
  const { id, at, owner, sessionId = "", sessionName = "", transcript, files = [] } = record;
  const texts = [id, sessionId, sessionName, ...(transcript ? [transcript.format, transcript.path] : [])];
  return (
    texts.every((text) => typeof text === "string") &&
    [at, owner?.pid, transcript?.offset ?? 0].every((number) => Number.isFinite(number) && Number(number) >= 0) &&
    Number.isInteger(owner?.pid) &&
    owner?.pid !== 0 &&
    Array.isArray(files) &&
    files.length <= MAX_CLAIMS &&
    files.every((file) => isPlainName(file?.name) && Number.isSafeInteger(file.size) && file.size >= 0)
  );
}
