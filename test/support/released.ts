// The earlier releases, cb2a142 with format 1 and 03746e7 with format 2: their code, and files that they wrote.
import { execFileSync } from "node:child_process";
import { mkdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { thisProcess } from "../../lib/store/owner.ts";
import { write } from "./scratch.ts";
import { ROOT } from "./world.ts";

const RELEASED = join(ROOT, "test", "released");

export const RELEASES = ["cb2a142", "03746e7"];

export function unpackRelease(dir, commit = "cb2a142") {
  mkdirSync(dir, { recursive: true });
  execFileSync("tar", ["-xzf", join(RELEASED, `${commit}.tar.gz`), "-C", dir]);
  symlinkSync(join(ROOT, "node_modules"), join(dir, "node_modules"));
  return dir;
}

/** Lays out a home as the release left one. In the fixture, `@HOME@` and `@HOST@` stand for the folder and the machine. */
export function restoreHome(home, format = 1) {
  const files = JSON.parse(readFileSync(join(RELEASED, `format-${format}.json`), "utf8"));
  for (const [path, text] of Object.entries(files)) {
    const local = text.replaceAll("@HOME@", home).replaceAll("@HOST@", thisProcess().host);
    write(join(home, path), path.endsWith(".gz") ? Buffer.from(text, "base64") : local);
  }
}
