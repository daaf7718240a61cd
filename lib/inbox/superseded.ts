// Waiting mail that must not be delivered, because other mail stands for it: an older message with the same `key`,
// or a sync tool's copy of one that has been delivered.
import { join } from "node:path";
import { fileNameOf, isPostedWhole, sentAtOf } from "../message/id.ts";
import { MAX_MESSAGE_BYTES } from "../message/message.ts";
import { readBytes, statOf, unlessGone } from "../store/door.ts";
import type { Spool, SpoolRecord } from "../store/spool.ts";
import { messageOfRead, recentlyRead } from "./archive.ts";
import type { ListedFile } from "./screen.ts";

/** Only mail that has passed screening has a say, or a repository could make real mail disappear. */
function isScreened({ verdict, message }: ListedFile): boolean {
  return (
    message !== undefined &&
    (verdict.kind === "deliver" ||
      ["addressee absent", "later"].includes(verdict.reason.code) ||
      verdict.kind === "leave")
  );
}

/** `mail` is oldest first. */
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

/** `followed` gives the records of lately committed claims. */
export function markCopies(mail: ListedFile[], spool: Spool, followed: () => SpoolRecord[]): void {
  const withIds = mail.filter((file) => file.message?.headers.id && isScreened(file));
  // Our sender's own file is an original, so its mail costs no search.
  const suspects = new Set(withIds.filter(({ name, stats }) => !isPostedWhole(name, stats)));
  if (suspects.size === 0) return;

  const known = new Map<string | undefined, { name: string; paths: string[] }[]>();
  const add = (id: string | undefined, name: string, ...paths: string[]): void => {
    if (id && !known.get(id)?.push({ name, paths })) known.set(id, [{ name, paths }]);
  };
  const claims = spool.claims();
  for (const { dir, record } of claims) {
    for (const { id, name } of record.files ?? [])
      add(id, name, join(dir, name), ...spool.archivedPaths(name, record.id));
  }
  for (const record of followed()) {
    for (const { id, name } of record.files ?? []) add(id, name, ...spool.archivedPaths(name, record.id));
  }
  // What our sender wrote is not followed, and is named after its id.
  for (const { message } of suspects) {
    const name = fileNameOf(message?.id ?? "");
    if (sentAtOf(name)) add(message?.id, name, join(spool.archive, name), ...claims.map(({ dir }) => join(dir, name)));
  }
  for (const file of recentlyRead(spool)) {
    add(
      messageOfRead(spool, file)?.headers.id,
      file.name.replace(/~[0-9a-f]{8}(?=\.[^.]*$|$)/, ""),
      join(spool.archive, file.name),
    );
  }
  for (const file of [...withIds.filter((file) => !suspects.has(file)), ...suspects]) {
    const [id, path] = [file.message?.headers.id, join(spool.dir, file.name)];
    // The same name again is a sender's choice. A sync tool always gives its copy another.
    const original =
      suspects.has(file) &&
      known
        .get(id)
        ?.find(
          ({ name, paths }) => name !== file.name && paths.some((other) => hasSameBytes(path, file.stats.size, other)),
        );
    if (original) file.verdict = { kind: "discard", reason: { code: "copy", detail: original.name } };
    else add(id, file.name, path);
  }
}
