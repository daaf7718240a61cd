// Loads our TypeScript. A TypeScript loader costs more time and memory than all that it loads, and Node's own
// module loader spends most of a short command on opening files. So each version of the sources is compiled once into a
// single file in a cache, and each module in that file is run when it is first imported.
import { OPEN_FILE_PINS_FOLDER } from "../store/platform/system.mjs";

const { accessSync, closeSync, constants, fstatSync, mkdirSync, openSync, readdirSync, readSync, statSync } =
  process.getBuiltinModule("node:fs");
const { join } = process.getBuiltinModule("node:path");
const { fileURLToPath, pathToFileURL } = process.getBuiltinModule("node:url");

export const LIB = fileURLToPath(new URL("..", import.meta.url));
/** Compiling takes a second or two. The limit matters only if the executable that runs us turns out not to be a Node. */
const COMPILING_MS = 60_000;
/** The first line of a cache file takes about 50 bytes for each module, and must fit in this. */
const MAX_HEAD_BYTES = 65_536;

/**
 * Lists the TypeScript files below a folder.
 * @param {string} folder The path of the folder under `lib/`.
 * @returns {string[]}
 */
export function sourcesIn(folder = "") {
  return readdirSync(join(LIB, folder), { withFileTypes: true }).flatMap((entry) => {
    const path = `${folder}${entry.name}`;
    return entry.isDirectory() ? sourcesIn(`${path}/`) : /(?<!\.d)\.ts$/.test(path) ? path : [];
  });
}

/** npm gives every file the same mtime, so an upgrade shows only in the ctime. Bytecode suits only the Node that made it. */
function versionOfSources() {
  const facts = sourcesIn().map((path) => `${path} ${statSync(LIB + path).ctimeMs}`);
  return process
    .getBuiltinModule("node:crypto")
    .createHash("sha256")
    .update(process.version + LIB + facts)
    .digest("hex")
    .slice(0, 16);
}

/** Each user has a cache of their own. The first choice lies in the package, so that it is removed with the package. */
function cachesOfUser() {
  const modules = join(LIB, "..", "node_modules");
  const isOurs = statSync(modules, { throwIfNoEntry: false })?.uid === (process.getuid?.() ?? 0);
  const inHome = process.env.XDG_CACHE_HOME || join(process.getBuiltinModule("node:os").homedir(), ".cache");
  return [...(isOurs ? [join(modules, ".cache")] : []), inHome].map((dir) => join(dir, "pi-inbox"));
}

/**
 * A cache file starts with a line of JSON. That line has the length of the rest, and says where each module's JavaScript starts,
 * where its bytecode starts and where that ends.
 * @typedef {{ places: Record<string, [number, number, number]>, bytesAt(start: number, end: number): Buffer }} Compiled
 */

/** @type {Map<string, Compiled>} The cache files that this process has opened, so that each is opened only once. */
const opened = new Map();

/**
 * Opens a cache file, and throws if it is damaged. The file stays open, so that a module can still be read from it after an
 * upgrade has removed it. Where an open file would block that upgrade, we keep all of its bytes in memory instead.
 * @param {string} file
 * @returns {Compiled}
 */
function openCompiled(file) {
  const fd = openSync(file, "r");
  const read = (/** @type {number} */ start, /** @type {number} */ end) => {
    const bytes = Buffer.allocUnsafe(end - start);
    return bytes.subarray(0, readSync(fd, bytes, 0, bytes.length, start));
  };
  let staysOpen = false;
  try {
    const head = read(0, MAX_HEAD_BYTES);
    const offset = head.indexOf("\n") + 1;
    const { size, places } = JSON.parse(head.toString("utf8", 0, offset));
    if (offset + size !== fstatSync(fd).size) throw new Error(`${file} is cut short`);
    staysOpen = !OPEN_FILE_PINS_FOLDER;
    const all = staysOpen ? undefined : read(offset, offset + size);
    return { places, bytesAt: (start, end) => all?.subarray(start, end) ?? read(offset + start, offset + end) };
  } finally {
    if (!staysOpen) closeSync(fd);
  }
}

/**
 * Returns the first of these cache files that is sound.
 * @param {string[]} files
 * @returns {Compiled | undefined}
 */
function readCompiled(files) {
  for (const file of files) {
    try {
      if (!opened.has(file)) opened.set(file, openCompiled(file));
      return opened.get(file);
    } catch {
      // The file is missing or damaged. The next cache may have it, and otherwise it is compiled again.
    }
  }
  return undefined;
}

/**
 * Returns the function that stands for `import` in the compiled code. No two sources import each other, so a module can
 * simply wait for those that it imports.
 * @param {Compiled} compiled
 * @param {Record<string, unknown>} packages
 */
function importerOf({ places, bytesAt }, packages) {
  const { Script } = process.getBuiltinModule("node:vm");
  const modules = new Map(Object.entries(packages));
  const run = (/** @type {string} */ name) => {
    // To import one of Node's modules would load every lazy part of it too.
    if (name.startsWith("node:")) return process.getBuiltinModule(name);
    if (!places[name]) return import(name);
    const [start, middle, end] = places[name];
    const bytes = bytesAt(start, end);
    const options = { filename: LIB + name, cachedData: bytes.subarray(middle - start) };
    return new Script(bytes.toString("utf8", 0, middle - start), options).runInThisContext()(importer);
  };
  /** @type {(name: string) => Promise<unknown>} */
  const importer = async (name) => {
    if (!modules.has(name)) modules.set(name, run(name));
    return modules.get(name);
  };
  return importer;
}

function hasTsx() {
  try {
    return Boolean(import.meta.resolve("tsx"));
  } catch {
    return false;
  }
}

/**
 * Compiles the sources into the first of these files whose folder can be written to, and reads the result.
 * @param {string[]} files
 */
function compile(files) {
  for (const file of files) {
    try {
      mkdirSync(join(file, ".."), { recursive: true });
      accessSync(join(file, ".."), constants.W_OK);
      // An app that embeds pi may be built on Electron, whose executable acts as Node only with the last variable.
      const options = {
        env: { ...process.env, NODE_OPTIONS: undefined, ELECTRON_RUN_AS_NODE: "1" },
        windowsHide: true,
      };
      const { spawnSync } = process.getBuiltinModule("node:child_process");
      spawnSync(process.execPath, [join(LIB, "loader", "compile.mjs"), file], {
        ...options,
        stdio: "ignore",
        timeout: COMPILING_MS,
      });
      return readCompiled([file]);
    } catch {
      // With no cache at all, the sources still run.
    }
  }
  return undefined;
}

/**
 * Imports a module from the cache, which is filled first if need be. Returns nothing if there can be no cache.
 * @param {string} path The path of the module under `lib/`.
 * @param {Record<string, unknown>} packages The packages that only the caller can import, by their names.
 * @returns {Promise<unknown> | undefined}
 */
export function loadCompiled(path, packages = {}) {
  // pi also comes as a single executable, which has Bun inside and cannot run our compiler.
  if (process.versions.bun) return undefined;
  const name = versionOfSources();
  const files = cachesOfUser().map((cache) => join(cache, name));
  const compiled = readCompiled(files) ?? (hasTsx() ? compile(files) : undefined);
  return compiled && importerOf(compiled, packages)(path);
}

/**
 * Imports a module, from the cache if that is possible.
 * @param {string} path The path of the module under `lib/`.
 * @returns {Promise<unknown>}
 */
export async function load(path) {
  const source = pathToFileURL(LIB + path).href;
  const loading = loadCompiled(path);
  if (loading) return loading;
  // A copy made by hand has no tsx, but it runs beside pi, whose Node reads TypeScript itself.
  if (!hasTsx()) return import(source);
  return (await import("tsx/esm/api")).tsImport(source, { parentURL: import.meta.url, tsconfig: false });
}
