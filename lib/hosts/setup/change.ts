// One change to the user's machine. An installer only describes its changes, so `setup` can make them or just print them.

import { accessSync, constants, mkdirSync, realpathSync, statSync } from "node:fs";
import { dirname } from "node:path";
import { causeOf, codeOf } from "../../message/text.ts";
import { unlessGone, writeAtomically } from "../../store/door.ts";

const PAST_TENSES = {
  add: "Added",
  copy: "Copied",
  install: "Installed",
  link: "Linked",
  move: "Moved",
  remove: "Removed",
  turn: "Turned",
  write: "Wrote",
};

export interface Change {
  verb: keyof typeof PAST_TENSES;
  /** The rest of a sentence that starts with the verb. */
  what: string;
  make(): void;
  /** The settings file that the change edits, and the lines that the user can add to it if we cannot. */
  file?: string;
  lines?: string;
}

export function describeChange({ verb, what }: Change, isMade: boolean): string {
  return `${isMade ? PAST_TENSES[verb] : `Would ${verb}`} ${what}.`;
}

/**
 * Why a file cannot be written, or undefined if it can. A missing file can be written if the nearest folder above it can.
 */
function whyReadOnly(path: string): string | undefined {
  try {
    const real = realpathSync(path);
    for (const each of statSync(real).isFile() ? [real, dirname(real)] : [real]) accessSync(each, constants.W_OK);
    return undefined;
  } catch (error) {
    return codeOf(error) === "ENOENT" ? whyReadOnly(dirname(path)) : causeOf(error);
  }
}

/** Says how to make a change by hand, if its file cannot be written. Nix, for example, links settings into a read-only folder. */
export function describeByHand({ verb, what, file, lines }: Change): string | undefined {
  const cause = file && whyReadOnly(file);
  if (!cause) return undefined;
  const cure = lines
    ? `Add this to it, and run setup again:\n${lines.trimEnd().replace(/^/gm, "    ")}`
    : `Please ${verb} ${what}.`;
  return `${file} cannot be written (${cause}). ${cure}`;
}

/** Replaces a file's text, and keeps the file's mode and any symbolic link that leads to the file. */
export function rewrite(path: string, text: string): void {
  mkdirSync(dirname(path), { recursive: true });
  const real = unlessGone(() => realpathSync(path)) ?? path;
  writeAtomically(real, text, { mode: statSync(real, { throwIfNoEntry: false })?.mode });
}
