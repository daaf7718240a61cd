// The first release, commit cb2a142: its code, and files that it wrote.
import { execFileSync } from "node:child_process";
import { mkdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { thisProcess } from "../../lib/store/owner.ts";
import { write } from "./scratch.ts";
import { ROOT } from "./world.ts";

const RELEASED = join(ROOT, "test", "released");

export function unpackRelease(dir) {
  mkdirSync(dir, { recursive: true });
  execFileSync("tar", ["-xzf", join(RELEASED, "cb2a142.tar.gz"), "-C", dir]);
  symlinkSync(join(ROOT, "node_modules"), join(dir, "node_modules"));
  return dir;
}

/** Lays out a home as the release left one. In the fixture, `@HOME@` and `@HOST@` stand for the folder and the machine. */
export function restoreHome(home) {
  const files = JSON.parse(readFileSync(join(RELEASED, "format-1.json"), "utf8"));
  for (const [path, text] of Object.entries(files)) {
    const local = text.replaceAll("@HOME@", home).replaceAll("@HOST@", thisProcess().host);
    write(join(home, path), path.endsWith(".gz") ? Buffer.from(text, "base64") : local);
  }
}
