// Loads our TypeScript outside pi. A TypeScript loader costs more time and memory than all that it loads, and Node's own
// module loader spends most of a short command on opening files. So each version of the sources is compiled once into a
// single file in a cache, and each module in that file is run when it is first imported.
const { accessSync, constants, mkdirSync, readdirSync, readFileSync, statSync } = process.getBuiltinModule("node:fs");
const { join } = process.getBuiltinModule("node:path");
const { fileURLToPath, pathToFileURL } = process.getBuiltinModule("node:url");

export const LIB = fileURLToPath(new URL("..", import.meta.url));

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

/** npm gives every file the same mtime, so an upgrade shows only in the ctime. */
function versionOfSources() {
  const facts = sourcesIn().map((path) => `${path} ${statSync(LIB + path).ctimeMs}`);
  return process
    .getBuiltinModule("node:crypto")
    .createHash("sha256")
    .update(LIB + facts)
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
 * Returns the compiled code of each module by its path under `lib/`, from the first of these files that is sound.
 * @param {string[]} files
 * @returns {Record<string, string> | undefined}
 */
function readCompiled(files) {
  for (const file of files) {
    try {
      return JSON.parse(readFileSync(file, "utf8"));
    } catch {
      // The file is missing or damaged. The next cache may have it, and otherwise it is compiled again.
    }
  }
  return undefined;
}

/**
 * Returns the function that stands for `import` in the compiled code. No two sources import each other, so a module can
 * simply wait for those that it imports.
 * @param {Record<string, string>} compiled
 */
function importerOf(compiled) {
  const { runInThisContext } = process.getBuiltinModule("node:vm");
  /** @type {Map<string, unknown>} */
  const modules = new Map();
  const run = (/** @type {string} */ name) => {
    // To import one of Node's modules would load every lazy part of it too.
    if (name.startsWith("node:")) return process.getBuiltinModule(name);
    return compiled[name] ? runInThisContext(compiled[name], LIB + name)(importer) : import(name);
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
 * Compiles the sources into the first of these files whose folder can be written to.
 * @param {string[]} files
 */
function compile(files) {
  for (const file of files) {
    try {
      mkdirSync(join(file, ".."), { recursive: true });
      accessSync(join(file, ".."), constants.W_OK);
      const options = { env: { ...process.env, NODE_OPTIONS: undefined }, windowsHide: true };
      const { spawnSync } = process.getBuiltinModule("node:child_process");
      spawnSync(process.execPath, [join(LIB, "loader", "compile.mjs"), file], { ...options, stdio: "ignore" });
      return;
    } catch {
      // With no cache at all, the sources still run.
    }
  }
}

/**
 * Imports a TypeScript module.
 * @param {string} path The path of the module under `lib/`.
 * @returns {Promise<unknown>}
 */
export async function load(path) {
  const name = `${versionOfSources()}.json`;
  const files = cachesOfUser().map((cache) => join(cache, name));
  const source = pathToFileURL(LIB + path).href;
  let compiled = readCompiled(files);
  if (!compiled) {
    // A copy made by hand has no tsx, but it runs beside pi, whose Node reads TypeScript itself.
    if (!hasTsx()) return import(source);
    compile(files);
    compiled = readCompiled(files);
  }
  if (compiled) return importerOf(compiled)(path);
  return (await import("tsx/esm/api")).tsImport(source, { parentURL: import.meta.url, tsconfig: false });
}
