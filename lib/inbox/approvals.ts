// The user's approvals of held files and claims. Approvals are kept in the agent dir, where no repository can write.

import { createHash } from "node:crypto";
import type { Reason } from "../delivery/reason.ts";
import type { ClaimRecord } from "../delivery/source.ts";
import { MAX_MESSAGE_BYTES } from "../message/message.ts";
import { readBytes, readLink } from "../store/door.ts";
import { earlierApprovalName } from "../store/migrate.ts";
import type { Records } from "../store/records.ts";
import { recordName } from "../store/records.ts";
import type { LocatedFile, SpoolFile } from "../store/spool.ts";
import type { Approval } from "./screen.ts";

export interface ApprovalRecord {
  name: string;
  /** A digest of the text that the user saw. */
  content?: string;
  /** The holds that the user has lifted. If this field is absent, the user has lifted every hold. */
  lifts?: Reason["code"][];
  /** The session to which the user has asked for the file to be delivered. */
  session?: string;
}

/** An approval is named after facts that stay the same when a claim is put back. */
function recordNameOf({ name, stats }: SpoolFile): string {
  return recordName([stats.dev, stats.inode, stats.size, stats.mtimeMs, name].join());
}

/**
 * Returns a digest of a file's text. An approval needs one, because a file's owner can change the text and keep the
 * size and time.
 */
function contentOf({ path, stats }: LocatedFile): string {
  try {
    const bytes = stats.isSymbolicLink() ? readLink(path) : stats.isFile() ? readBytes(path, MAX_MESSAGE_BYTES) : "";
    return createHash("sha256").update(bytes).digest("hex");
  } catch {
    return "unreadable";
  }
}

export class Approvals {
  readonly #records: Records<ApprovalRecord>;

  constructor(records: Records<ApprovalRecord>) {
    this.#records = records;
  }

  /** Lifts one more hold from the file as it is now. */
  lift(file: LocatedFile, hold: Reason["code"]): void {
    const { lifts = [] } = this.#find(file) ?? {};
    this.#records.set(recordNameOf(file), { name: file.name, content: contentOf(file), lifts: [...lifts, hold] });
  }

  /**
   * Records that the user has picked the file for this session, so that no hold and no address stands in its way there.
   */
  choose(file: LocatedFile, session: string): void {
    this.#records.set(recordNameOf(file), { name: file.name, content: contentOf(file), session });
  }

  addClaim({ id }: ClaimRecord): void {
    this.#records.set(recordName(id), { name: id });
  }

  hasClaim({ id }: ClaimRecord): boolean {
    return this.#records.has(recordName(id));
  }

  /** Returns a way to look up approvals, which is good for one listing by this session. */
  read(sessionId?: string): (file: LocatedFile) => Approval | undefined {
    const names = new Set(this.#records.names());
    return (file) => {
      const record = names.size > 0 && this.#find(file, names);
      if (!record) return undefined;
      const { lifts, session } = record;
      return { lifts: (hold) => lifts?.includes(hold) ?? true, isChosen: !!session && session === sessionId };
    };
  }

  #find(file: LocatedFile, names?: Set<string>): ApprovalRecord | undefined {
    const name = [recordNameOf(file), earlierApprovalName(file.name, file.stats)].find(
      (each) => names?.has(each) ?? true,
    );
    const record = name ? this.#records.get(name) : undefined;
    return !record?.content || record.content === contentOf(file) ? record : undefined;
  }
}
