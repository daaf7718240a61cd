// An address as it is typed, or as it stands in a `to` or `reply-to` header.

/** A parsed address. A name or a path may itself contain a `#`, so `text` is tried whole before its parts are. */
export interface Address {
  text: string;
  /** The address starts like a path, or has a slash. Any other address may be a session's name, its id or a folder's name. */
  isPath: boolean;
  /** The two parts of `path#session`. The session `*` means every session. */
  path?: string;
  session?: string;
  /** The two parts of `machine:address`. */
  machine?: string;
  there?: string;
}

export const EVERYONE = "*";
/** This address stands for the first idle session of the sender's repository. */
export const ANY = "any";

/**
 * Parses an address. Only the names in `machines` count as machines, since a session's name or a path may have a colon too.
 */
export function parseAddress(written = "", machines: string[] = []): Address {
  const text = written.trim();
  const machine = machines.find((name) => text.startsWith(`${name}:`));
  if (machine) return { text, isPath: false, machine, there: text.slice(machine.length + 1).trim() };
  const isPath = /^[.~]|[\\/]/.test(text);
  const hash = text.lastIndexOf("#");
  if (hash > 0) return { text, isPath, path: text.slice(0, hash), session: text.slice(hash + 1) };
  return isPath ? { text, isPath, path: text } : { text, isPath, session: text };
}

export function formatAddress({ path, session }: Pick<Address, "path" | "session">): string {
  return [path, session].filter(Boolean).join("#");
}

/** The session that a header names: the end of `path#session`, or all of a bare name. */
export function sessionPart(header = ""): string {
  const { text, isPath, session = text } = parseAddress(header);
  return isPath ? session : text;
}
