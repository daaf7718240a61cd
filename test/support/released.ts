// The earlier releases are cb2a142 with format 1, 03746e7 with format 2 and 8b0f3e2 with format 3. This module gives their
// code, and files that they wrote.
import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { mkdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { thisProcess } from "../../lib/store/owner.ts";
import { write } from "./scratch.ts";
import { ROOT } from "./world.ts";

const RELEASED = join(ROOT, "test", "released");

/** Only this release can be upgraded while it runs, or run beside ours. */
export const LAST_RELEASE = "8b0f3e2";

export function unpackRelease(dir, commit = "cb2a142") {
  mkdirSync(dir, { recursive: true });
  execFileSync("tar", ["-xzf", join(RELEASED, `${commit}.tar.gz`), "-C", dir]);
  symlinkSync(join(ROOT, "node_modules"), join(dir, "node_modules"));
  return dir;
}

/** The earlier releases named a record after this digest of its key. */
export const digestOf = (text) => createHash("sha256").update(text).digest("hex").slice(0, 16);

/**
 * Lays out a home as the release left one. In the fixture, `@HOME@` and `@HOST@` stand for the folder and the machine, and
 * `@DIGEST(text)@` for the digest of a text in which `^` is a line break.
 */
export function restoreHome(home, format = 1) {
  const files = JSON.parse(readFileSync(join(RELEASED, `format-${format}.json`), "utf8"));
  const local = (text) =>
    text
      .replaceAll("@HOME@", home)
      .replaceAll("@HOST@", thisProcess().host)
      .replace(/@DIGEST\((.*?)\)@/g, (_, key) => digestOf(key.replace("^", "\n")));
  for (const [path, text] of Object.entries(files))
    write(join(home, local(path)), path.endsWith(".gz") ? Buffer.from(text, "base64") : local(text));
}
