// Faults of the file system, for code that runs in the test's own process.
import fs from "node:fs";
import { syncBuiltinESMExports } from "node:module";

/** The door reaches files through descriptors, and this turns such a path back into the usual one. */
export const named = (path) => String(path).replace(/^\/proc\/self\/fd\/\d+/, (fd) => fs.readlinkSync(fd));

export const systemError = (code, text) => Object.assign(new Error(`${code}: ${text}`), { code });

/** Replaces a function of `fs` until the test ends or the returned function is called. `replacement` gets the real one first. */
export function mockFs(t, name, replacement) {
  const real = fs[name];
  const use = (implementation) => {
    fs[name] = implementation;
    syncBuiltinESMExports();
  };
  use((...args) => replacement(real, ...args));
  t.after(() => use(real));
  return () => use(real);
}

/** Makes the listing of some folders fail, in both of the ways that the door lists a folder. Returns the undoing. */
export function failListing(t, isAffected, error) {
  const mends = ["readdirSync", "opendirSync"].map((name) =>
    mockFs(t, name, (real, path, ...rest) => {
      if (isAffected(named(path))) throw error;
      return real(path, ...rest);
    }),
  );
  return () => mends.map((mend) => mend());
}
