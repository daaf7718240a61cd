// Where this copy of the package is, and which release it is.
import { readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";

export const PACKAGE = resolve(fileURLToPath(import.meta.url), "../../..");
/** A folder that holds only the `pi-inbox` command, for the PATH. */
export const BIN = join(PACKAGE, "lib", "cli", "bin");
/** The version is read at load, so it is that of the running code even after an upgrade has replaced the files. */
export const VERSION: string = JSON.parse(readFileSync(join(PACKAGE, "package.json"), "utf8")).version;
/** Older releases of pi lose messages that are sent to them. */
export const OLDEST_PI = "1.3.0";

export function isOlder(version: string, than: string): boolean {
  return version.localeCompare(than, "en", { numeric: true }) < 0;
}
