// The package as users get it, outside the checkout.
import { execFileSync } from "node:child_process";
import { cpSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { commitAll } from "./scratch.ts";
import { ROOT } from "./world.ts";

/** Lets npm in a scratch home reach the registry as it does for the user, and reuse the user's cache. */
export const NPM_ENV = {
  ...Object.fromEntries(Object.entries(process.env).filter(([name]) => /proxy$|CA_CERTS$|^SSL_CERT/i.test(name))),
  npm_config_userconfig: process.env.npm_config_userconfig ?? join(homedir(), ".npmrc"),
  npm_config_cache: process.env.npm_config_cache ?? join(homedir(), ".npm"),
  npm_config_prefer_offline: "true",
  npm_config_audit: "false",
};

/** The source, with no node_modules. */
export function copySource(dir) {
  const names = ["package.json", "package-lock.json", "tsconfig.json", "LICENSE", "README.md", "STATUS.md"];
  for (const name of [...names, ".scripts", "extensions", "lib"])
    cpSync(join(ROOT, name), join(dir, name), { recursive: true });
  return dir;
}

export function makeRepository(dir) {
  commitAll(copySource(dir));
  return dir;
}

export function makeTarball(dir) {
  const name = execFileSync("npm", ["pack", "--silent", "--pack-destination", dir], { cwd: ROOT, encoding: "utf8" });
  return join(dir, name.trim());
}
