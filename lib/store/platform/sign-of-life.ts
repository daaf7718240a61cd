// On Windows, only PowerShell can say when a process started, and it is too slow to be asked for every command. So each of
// our own processes there holds a file open, which shows that it still runs. Windows deletes the file when the process ends.
import { randomUUID } from "node:crypto";
import { closeSync, constants, openSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { codeOf } from "../../message/text.ts";
import { digest, ifReadable } from "../files.ts";
import { O_EXCLUSIVE } from "./files.ts";
import { IS_WINDOWS } from "./system.mjs";

/** libuv's flag for a file that is deleted when its handle is closed. */
const O_TEMPORARY = 0x40;
/** A sign is recorded in place of a start time. It has a digest of the file's folder, and the random part of the file's name. */
const SIGN = /^sign (\w+) ([0-9a-f-]{36})$/;
/** pi loads our modules afresh at `/reload`, and the process must keep its sign through that. */
const KEPT = Symbol.for("pi-inbox-monitor.sign-of-life");

const pathOf = (id: string): string => join(tmpdir(), `pi-inbox-${id}`);

function raise(): string {
  const id = randomUUID();
  openSync(pathOf(id), constants.O_CREAT | constants.O_RDWR | O_EXCLUSIVE | O_TEMPORARY);
  return `sign ${digest(tmpdir())} ${id}`;
}

/** Returns the sign of this process. Other platforms need none. */
export function ownSign(): string | undefined {
  const kept = globalThis as { [KEPT]?: string };
  if (IS_WINDOWS) kept[KEPT] ??= ifReadable(raise);
  return kept[KEPT];
}

export function isSign(started: string): boolean {
  return SIGN.test(started);
}

/** Says whether the process that raised this sign has surely ended. A sign in another temporary folder cannot be judged. */
export function hasFallen(sign: string): boolean {
  const [, folder, id = ""] = SIGN.exec(sign) ?? [];
  if (!folder || folder !== digest(tmpdir())) return false;
  try {
    // The file outlasts a power loss, and can then be opened.
    closeSync(openSync(pathOf(id), "r"));
    return true;
  } catch (error) {
    return codeOf(error) === "ENOENT";
  }
}
