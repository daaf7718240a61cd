// Finds the waiting mail that must not be delivered because another message takes its place: a message that is followed
// by a newer one with the same `key`, or a sync tool's copy of another message.

import { basename, join } from "node:path";
import { fileNameOf, isMessageId } from "../message/id.ts";
import { MAX_MESSAGE_BYTES } from "../message/message.ts";
import { groupBy } from "../message/text.ts";
import { readBytes, statOf, unlessGone } from "../store/door.ts";
import type { Spool } from "../store/spool.ts";
import type { ListedFile } from "./screen.ts";

/**
 * Whether a file has passed screening. No other file may replace a message, or a repository could make real mail
 * disappear.
 */
function isScreened({ verdict, message }: ListedFile): boolean {
  return (
    message !== undefined &&
    (verdict.kind === "deliver" ||
      ["addressee absent", "later"].includes(verdict.reason.code) ||
      verdict.kind === "leave")
  );
}

/**
 * Marks each message for discarding that a newer one with the same key and addressee replaces. `mail` must be oldest
 * first.
 */
export function markReplaced(mail: ListedFile[]): void {
  const newest = new Map<string, string>();
  for (const file of mail.filter((file) => file.message?.headers.key && isScreened(file)).reverse()) {
    const { key, to = "" } = file.message?.headers ?? {};
    const slot = `${key}\n${to.toLowerCase()}`;
    const newer = newest.get(slot);
    if (newer) file.verdict = { kind: "discard", reason: { code: "replaced", detail: newer } };
    else newest.set(slot, file.name);
  }
}

function hasSameBytes(path: string, size: number, other: string): boolean {
  if (size > MAX_MESSAGE_BYTES || statOf(other)?.size !== size) return false;
  return unlessGone(() => readBytes(path, size).equals(readBytes(other, size))) ?? false;
}

/**
 * Marks each file for discarding that has the same id and bytes as a message of another name. `storedAs` gives the
 * files with the words of the stored messages that have an id.
 */
export function markCopies(
  mail: ListedFile[],
  spool: Spool,
  storedAs: (id: string) => { name: string; path: string }[],
): void {
  const withIds = mail.filter((file) => file.message?.headers.id && isScreened(file));
  // Our sender's own file is an original, so its mail costs no search.
  const suspects = withIds.filter(({ isWhole }) => !isWhole);
  if (suspects.length === 0) return;
  const originals = groupBy(
    withIds.filter(({ isWhole }) => isWhole),
    ({ message }) => message?.headers.id,
  );
  const claimed = spool.claims().flatMap(({ dir, record, names }) =>
    names.map((name) => {
      const id = record.files?.find((file) => file.name === name)?.id ?? basename(name, ".md");
      return { id, name, path: join(dir, name) };
    }),
  );
  for (const file of suspects) {
    const id = file.message?.headers.id ?? "";
    const archived = isMessageId(id) ? [{ name: fileNameOf(id), path: join(spool.archive, fileNameOf(id)) }] : [];
    const candidates = [
      ...(originals.get(id) ?? []).map((original) => original.copy ?? original),
      ...claimed.filter((each) => each.id === id),
      ...storedAs(id),
      ...archived,
    ];
    // A file with the original's own name is no copy, because its sender chose to send it again. A sync tool always
    // gives its copy another name.
    const original = candidates.find(
      ({ name, path }) => name !== file.name && hasSameBytes(file.path, file.stats.size, path),
    );
    if (original) file.verdict = { kind: "discard", reason: { code: "copy", detail: original.name } };
    else originals.set(id, [file, ...(originals.get(id) ?? [])]);
  }
}
