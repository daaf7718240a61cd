// What sessions and waiting scripts are called in addresses.

import { oneLine } from "./text.ts";

const UUID = /^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/;
const SHORT_ID_LENGTH = 8;

/** The name and the address of the person who runs the agents. Nothing else can take it. */
export const USER = "user";

/** Marks a name that a reader could take for the person's, such as that of an agent which runs in a folder called `user`. */
export function notTheUser(name: string, kind: "agent" | "script" | "file" | "folder"): string {
  const plain = name.normalize("NFKC").replace(/[\p{Cf}\p{M}]/gu, "");
  return /^\s*(the )?(user|person)(?![\p{L}\p{N}_./:-])/iu.test(plain) ? `"${name}" (${kind})` : name;
}

/**
 * Returns the end of a UUID, since a whole one costs some 25 tokens. Some agents' ids begin with the time, so only the ends
 * of those ids tell two sessions apart.
 */
export function shortId(id: string): string {
  return UUID.test(id) ? id.slice(-SHORT_ID_LENGTH) : id;
}

/**
 * Says whether `called` names a session. A session answers to its name in upper or lower case, to its id, to the id's short
 * form, and to the id's first eight characters or more.
 */
export function answersTo(
  peer: { id: string; name?: string },
  called: string,
  by: "id" | "id or name" = "id or name",
): boolean {
  if (isUser(called)) return false;
  if (called === shortId(peer.id) || called === peer.id) return true;
  if (by === "id") return false;
  if (UUID.test(peer.id) && called.length >= SHORT_ID_LENGTH && peer.id.startsWith(called)) return true;
  return (
    peer.name !== undefined &&
    [called, called.replace(/^@/, "")].some((name) => isSameName(oneLine(peer.name ?? ""), name))
  );
}

export function isUser(address: string): boolean {
  return isSameName(address.replace(/^@/, ""), USER);
}

export function isSameName(a: string, b: string): boolean {
  return a.normalize().toLowerCase() === b.normalize().toLowerCase();
}

/**
 * Returns the name of a script that waits for an answer. Another side may not see the script's presence record, so the name
 * says until when the script waits. Until then, no session there takes the answer.
 */
export function scriptName(deadline: number): string {
  return `script-until-${Math.ceil(deadline / 1000)}`;
}

export function scriptDeadline(name: string): number {
  return Number(/^script-until-(\d+)$/.exec(name)?.[1] ?? 0) * 1000;
}
