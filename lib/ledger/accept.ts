// Brings a message into one of this side's inboxes and into the ledger, once for each id.

import { join } from "node:path";
import { spoolOf } from "../inbox/folder.ts";
import { compose } from "../inbox/write.ts";
import type { Headers } from "../message/headers.ts";
import { isMessageId } from "../message/id.ts";
import type { Named } from "../message/message.ts";
import { MAX_FILE_BYTES } from "../message/message.ts";
import { readBytes, unlessGone } from "../store/door.ts";
import { ifReadable, makePrivateDir, moveInto } from "../store/files.ts";
import { put } from "../store/put.ts";
import type { JournalEntry } from "./entry.ts";
import type { Home } from "./home.ts";
import { isPrivate } from "./home.ts";
import { takerOf } from "./scripts.ts";

interface Brought {
  id: string;
  headers: Headers;
  body: Buffer;
  /** Further fields for the message's `sent` entry in the journal. */
  fields?: Partial<JournalEntry>;
}

/**
 * Puts a message into a project's inbox unless its id has been accepted before, and returns whether the id is new. A
 * caller that cannot tell whether an earlier call has succeeded simply calls again.
 */
export function accept(home: Home, project: string, { id, headers, body, fields }: Brought): boolean {
  const { ledger, clock } = home;
  const file = compose(headers, body, id);
  let isNew = false;
  const accepted = (): void => {
    isNew = true;
    ledger.recordSent(ledger.entryOf("sent", project, { id, name: file.name, headers }, fields), file.bytes);
  };
  if (isPrivate(home, project)) makePrivateDir(project);
  const mtime = isMessageId(id) ? file.mtime : new Date(clock.date());
  put(spoolOf(project), { ...file, mtime, key: id, accepted }, clock.date());
  if (isNew && takerOf(home, headers) === "ledger") keepLateAnswer(home, project, { id, name: file.name, headers });
  return isNew;
}

/** Stores the answer to a script that no longer waits. Its words are then in the ledger, where `pi-inbox wait` finds them. */
export function keepLateAnswer({ ledger }: Home, project: string, message: Named): void {
  const spool = spoolOf(project);
  const { name } = message;
  spool.ensureArchive();
  const archived = unlessGone(() =>
    spool.inTurn(name, () => moveInto(join(spool.dir, name), spool.archive, name, name)),
  );
  const bytesOf = (): Buffer | undefined =>
    ifReadable(() => readBytes(join(spool.archive, archived ?? name), MAX_FILE_BYTES));
  if (archived) ledger.record([ledger.entryOf("stored", project, message)], bytesOf);
}
