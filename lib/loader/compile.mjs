// `compile.mjs <draft> <folder>`: fills the draft with every source as JavaScript, and renames it.
import { mkdirSync, readdirSync, renameSync, rmSync, statSync, writeFileSync } from "node:fs";
import module from "node:module";
import { dirname, join } from "node:path";
import { pathToFileURL } from "node:url";
import { compiledSize, LIB, sourcesIn } from "./load.mjs";

/** A session may still be loading from the version before this one, or from a recent one. */
const [KEPT_VERSIONS, KEPT_MS] = [2, 7 * 86_400_000];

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

/** @param {string} path */
async function compile(path) {
  const url = pathToFileURL(LIB + path).href;
  const { default: code } = /** @type {{ default: string }} */ (await import(url));
  const placeOf = (/** @type {string} */ specifier) =>
    specifier.endsWith(".ts")
      ? specifier.replace(/ts$/, "mjs")
      : import.meta.resolve(specifier.startsWith(".") ? new URL(specifier, url).href : specifier);
  // To import a built-in would load every lazy part of it too.
  return code
    .replace(/\n\/\/# sourceMappingURL=.*/, "")
    .replace(/import(\{[\w,]+\})from("node:[\w/]+")/g, "const$1=process.getBuiltinModule($2)")
    .replace(/(?<=\b(?:from|import\(?)\s*")(\.[^"]+|chokidar)(?=")/g, placeOf)
    .replaceAll("import.meta.url", () => JSON.stringify(url));
}

const [draft = "", folder = ""] = process.argv.slice(2);
try {
  // The tsconfig.json of whatever folder we are run in is none of our business.
  (await import("tsx/esm/api")).register({ tsconfig: false });
  // Where Node has both kinds of hook, this kind is outermost.
  const onThread = `export const load = async (url, context, next) => (${asText})(url, await next(url, context));`;
  if (module.registerHooks) module.registerHooks({ load: (url, context, next) => asText(url, next(url, context)) });
  else module.register(`data:text/javascript,${encodeURIComponent(onThread)}`);
  await Promise.all(
    sourcesIn().map(async (path) => {
      const code = await compile(path);
      mkdirSync(dirname(join(draft, path)), { recursive: true });
      writeFileSync(join(draft, path.replace(/ts$/, "mjs")), code);
    }),
  );
  writeFileSync(join(draft, "size"), String(compiledSize(draft)));
  renameSync(draft, folder);
  const versions = readdirSync(dirname(folder))
    .map((name) => join(dirname(folder), name))
    .map((path) => ({ path, age: Date.now() - statSync(path).mtimeMs }))
    .sort((a, b) => a.age - b.age);
  for (const { path, age } of versions.slice(KEPT_VERSIONS)) if (age > KEPT_MS) rmSync(path, { recursive: true });
} finally {
  rmSync(draft, { recursive: true, force: true });
}
