// A folder of claims: one folder for each delivery, holding its record and whatever was claimed.
import { randomInt } from "node:crypto";
import { readdirSync, rmdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { ClaimRecord, Mark } from "../delivery/source.ts";
import { causeOf } from "../message/text.ts";
import { fromFormat1 } from "../transcripts/pi.ts";
import { namesIn, statOf, unlessGone } from "./files.ts";
import { readRecord, writeRecord } from "./record.ts";
import { makeDir } from "./write.ts";

/** A dot-file is never a message, so no claimed file can have this name. */
export const RECORD = ".owner.json";
export const CLAIM_FORMAT = 2;
/** A claim has no record for an instant when it is opened and when it is closed. Any longer, and its owner died there. */
const ABANDONED_MS = 5000;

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
    rmdirSync(dir);
    throw error;
  }
  return dir;
}

/** A mark is an empty dot-file, which earlier releases pass over. Without it, only this process knows. */
export function markClaim(dir: string, mark: Mark): void {
  try {
    writeFileSync(join(dir, `.${mark}`), "", { flag: "wx" });
  } catch {
    // It is there already, the claim has ended, or the disk is full.
  }
}

export function marksOf(dir: string): string[] {
  return unlessGone(() => readdirSync(dir).flatMap((name) => /^\.(\w+)$/.exec(name)?.[1] ?? [])) ?? [];
}

/** Removes the record and the folder. Throws rather than remove a message. */
export function closeClaim(dir: string): void {
  if (namesIn(dir).length > 0) throw new Error("a message is still in its claim");
  unlessGone(() => {
    for (const name of readdirSync(dir)) rmSync(join(dir, name), { force: true });
    rmdirSync(dir);
  });
}

export function listClaims<Extra = object>(root: string): StoredClaim<Extra>[] {
  return namesIn(root).flatMap((id): StoredClaim<Extra>[] => {
    const dir = join(root, id);
    const stats = statOf(dir);
    if (!stats?.isDirectory()) return [];
    let untrustedReason = "its claim has no record of an owner";
    try {
      const record = readRecord<StoredClaim<Extra>["record"]>(join(dir, RECORD), CLAIM_FORMAT);
      if (record && isWellFormed(record)) return [{ dir, record: fromFormat1(record) }];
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

function isWellFormed({ id, at, owner }: Partial<ClaimRecord>): boolean {
  return typeof id === "string" && typeof at === "number" && Number.isInteger(owner?.pid) && Number(owner?.pid) > 0;
}
