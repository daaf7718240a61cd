// Loads our TypeScript outside pi. A loader costs more time and memory than all that it loads, so each version of the sources
// is compiled once into a cache, and run from there with none.
const { existsSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, statSync } =
  process.getBuiltinModule("node:fs");
const { join } = process.getBuiltinModule("node:path");
const { fileURLToPath, pathToFileURL } = process.getBuiltinModule("node:url");

export const LIB = fileURLToPath(new URL("..", import.meta.url));

/**
 * @param {string} folder Under `lib/`.
 * @returns {string[]}
 */
export function sourcesIn(folder = "") {
  return readdirSync(join(LIB, folder), { withFileTypes: true }).flatMap((entry) => {
    const path = `${folder}${entry.name}`;
    return entry.isDirectory() ? sourcesIn(`${path}/`) : /(?<!\.d)\.ts$/.test(path) ? path : [];
  });
}

const SOURCES = sourcesIn();

/** npm gives every file the same mtime, so an upgrade shows only in the ctime. */
function versionOfSources() {
  const facts = SOURCES.map((path) => `${path} ${statSync(LIB + path).ctimeMs}`);
  return process
    .getBuiltinModule("node:crypto")
    .createHash("sha256")
    .update(LIB + facts)
    .digest("hex")
    .slice(0, 16);
}

/** Each user has a cache of their own. In the package, it goes when that is removed. */
function cachesOfUser() {
  const modules = join(LIB, "..", "node_modules");
  const isOurs = statSync(modules, { throwIfNoEntry: false })?.uid === (process.getuid?.() ?? 0);
  const inHome = process.env.XDG_CACHE_HOME || join(process.getBuiltinModule("node:os").homedir(), ".cache");
  return [...(isOurs ? [join(modules, ".cache")] : []), inHome].map((dir) => join(dir, "pi-inbox"));
}

/**
 * The size of all the compiled sources in a folder. It is recorded there, and so shows a file that has been lost or cut.
 * @param {string} folder
 */
export function compiledSize(folder) {
  return SOURCES.reduce((sum, path) => sum + statSync(`${folder}/${path.slice(0, -2)}mjs`).size, 0);
}

/**
 * Says whether a folder has a sound cache. A damaged one is removed, so that it can be compiled again.
 * @param {string} folder
 */
function isSound(folder) {
  if (!existsSync(folder)) return false;
  try {
    if (readFileSync(join(folder, "size"), "utf8") === String(compiledSize(folder))) return true;
  } catch {
    // A file of the cache is missing.
  }
  try {
    rmSync(folder, { recursive: true, force: true });
  } catch {
    // Another cache serves instead, or the sources themselves.
  }
  return false;
}

function hasTsx() {
  try {
    return Boolean(import.meta.resolve("tsx"));
  } catch {
    return false;
  }
}

/**
 * Into the first cache that can be written to.
 * @param {string[]} caches
 * @param {string} version
 */
function compile(caches, version) {
  for (const cache of caches) {
    try {
      mkdirSync(cache, { recursive: true });
      const args = [join(LIB, "loader", "compile.mjs"), mkdtempSync(join(cache, "draft-")), join(cache, version)];
      const env = { ...process.env, NODE_OPTIONS: undefined };
      process
        .getBuiltinModule("node:child_process")
        .spawnSync(process.execPath, args, { env, stdio: "ignore", windowsHide: true });
      return;
    } catch {
      // With no cache at all, the sources still run.
    }
  }
}

/**
 * @param {string} path Under `lib/`.
 * @returns {Promise<unknown>}
 */
export async function load(path) {
  const [version, caches, source] = [versionOfSources(), cachesOfUser(), pathToFileURL(LIB + path).href];
  const find = () => caches.map((cache) => join(cache, version)).find(isSound);
  let folder = find();
  if (!folder) {
    // A copy made by hand has no tsx, but it runs beside pi, whose Node reads TypeScript itself.
    if (!hasTsx()) return import(source);
    compile(caches, version);
    folder = find();
  }
  if (folder) return import(pathToFileURL(join(folder, path.replace(/ts$/, "mjs"))).href);
  return (await import("tsx/esm/api")).tsImport(source, { parentURL: import.meta.url, tsconfig: false });
}
