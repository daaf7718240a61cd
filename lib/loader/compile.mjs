// `compile.mjs <file>` writes a cache file that has each TypeScript source as a JavaScript function, for `load.mjs` to run.
import { readdirSync, renameSync, rmSync, statSync, writeFileSync } from "node:fs";
import module from "node:module";
import { dirname, join, posix } from "node:path";
import { pathToFileURL } from "node:url";
import { setFlagsFromString } from "node:v8";
import { Script } from "node:vm";
import { LIB, sourcesIn } from "./load.mjs";

/** Several copies of the package can share one cache, so the files of other versions are removed only once they are old. */
const KEPT_VERSIONS = 2;
const KEPT_MS = 7 * 86_400_000;

/**
 * Goes around tsx's hook, so that importing a source gives its code and runs none of it.
 * @param {string} url
 * @param {import("node:module").LoadFnOutput} loaded
 */
function asText(url, loaded) {
  if (!url.endsWith(".ts")) return loaded;
  if (loaded.format !== "module") throw new Error(`tsx has not compiled ${url}`);
  return { ...loaded, source: `export default ${JSON.stringify(String(loaded.source))}` };
}

/**
 * Returns a module as an async function that is given `$import`, and that returns the module's exports. tsx has written each
 * import in one fixed form, and has gathered the exports at the end.
 * @param {string} path
 */
async function compile(path) {
  const url = pathToFileURL(LIB + path).href;
  const { default: code } = /** @type {{ default: string }} */ (await import(url));
  const importOf = (/** @type {string} */ specifier) => {
    const other = specifier.startsWith(".") && new URL(specifier, url).href;
    const name = specifier.endsWith(".ts") ? posix.join(path, "..", specifier) : other || specifier;
    return `$import(${JSON.stringify(name)})`;
  };
  const body = code
    .replace(/\n\/\/# sourceMappingURL=.*/, "")
    // tsx names each function anew whenever the function is made, which is slow. No code of ours reads those names.
    .replace(/\bvar __name=[^;]*;/, "var __name=(target)=>target;")
    .replace(/(?<=^|[;}])import(?:\*as | )?(\{[\w$, ]*\}|\w+) ?from"([^"]+)"/g, (_, names, specifier) => {
      return `const ${names.replaceAll(" as ", ":")}=await ${importOf(specifier)}`;
    })
    .replace(/\bimport\("(\.[^"]+|chokidar)"\)/g, (_, specifier) => importOf(specifier))
    .replace(/export(\{[\w$, ]*\});\s*$/, (_, names) => `return${names.replace(/([\w$]+) as ([\w$]+)/g, "$2:$1")}`)
    .replaceAll("import.meta.url", () => JSON.stringify(url));
  return `(async function($import){"use strict";${body}\n})`;
}

/**
 * Returns the bytes of a cache file, whose form `load.mjs` describes.
 * @param {string[]} paths
 * @param {string[]} codes
 */
function packed(paths, codes) {
  /** @type {Record<string, number[]>} */
  const places = {};
  let size = 0;
  // V8 would otherwise compile a function only when it is first called, and so leave it out of the bytecode.
  setFlagsFromString("--no-lazy");
  const scripts = codes.map((code, index) => new Script(code, { filename: LIB + paths[index] }));
  setFlagsFromString("--lazy");
  const parts = scripts.flatMap((script, index) => {
    const code = Buffer.from(codes[index] ?? "");
    const bytecode = script.createCachedData();
    places[paths[index] ?? ""] = [size, size + code.length, size + code.length + bytecode.length];
    size += code.length + bytecode.length;
    return [code, bytecode];
  });
  return Buffer.concat([Buffer.from(`${JSON.stringify({ size, places })}\n`), ...parts]);
}

const [file = ""] = process.argv.slice(2);
const draft = `${file}.${process.pid}`;
try {
  // The tsconfig.json of whatever folder we are run in is none of our business.
  (await import("tsx/esm/api")).register({ tsconfig: false });
  // Where Node has both kinds of hook, this kind is outermost.
  const onThread = `export const load = async (url, context, next) => (${asText})(url, await next(url, context));`;
  if (module.registerHooks) module.registerHooks({ load: (url, context, next) => asText(url, next(url, context)) });
  else module.register(`data:text/javascript,${encodeURIComponent(onThread)}`);
  const paths = sourcesIn();
  writeFileSync(draft, packed(paths, await Promise.all(paths.map(compile))));
  renameSync(draft, file);
  const versions = readdirSync(dirname(file))
    .map((name) => join(dirname(file), name))
    .map((path) => ({ path, age: Date.now() - statSync(path).mtimeMs }))
    .sort((a, b) => a.age - b.age);
  for (const { path, age } of versions.slice(KEPT_VERSIONS)) if (age > KEPT_MS) rmSync(path, { recursive: true });
} finally {
  rmSync(draft, { force: true });
}
