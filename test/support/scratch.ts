import { execFileSync } from "node:child_process";
import {
  appendFileSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  realpathSync,
  renameSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { flushed } from "../../lib/store/platform/flush.ts";

export function makeScratch(name = "pi-inbox-") {
  return realpathSync.native(mkdtempSync(join(tmpdir(), name)));
}

/** Windows cannot remove a folder while a file in it is still being flushed. */
export async function removeScratch(dir) {
  await flushed().catch(() => {});
  rmSync(dir, { recursive: true, force: true, maxRetries: 5 });
}

export function scratch(t) {
  const dir = makeScratch();
  t.after(() => removeScratch(dir));
  return dir;
}

export function write(path, content) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, content);
  return path;
}

export function appendLine(path, entry) {
  mkdirSync(dirname(path), { recursive: true });
  appendFileSync(path, `${JSON.stringify(entry)}\n`);
}

export function visibleIn(dir) {
  return existsSync(dir)
    ? readdirSync(dir)
        .filter((name) => !name.startsWith("."))
        .sort()
    : [];
}

export function git(cwd, ...args) {
  const identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "init.defaultBranch=main"];
  const env = { PATH: process.env.PATH, GIT_CONFIG_NOSYSTEM: "1" };
  return execFileSync("git", [...identity, ...args], { cwd, env, encoding: "utf8", stdio: "pipe" });
}

/** A running session that met a half-made repository would hold its mail for that reason, so `.git` appears in one step. */
function initRepository(dir) {
  const draft = makeScratch();
  git(draft, "init");
  renameSync(join(draft, ".git"), join(dir, ".git"));
  rmSync(draft, { recursive: true });
}

export function commitAll(dir) {
  if (!existsSync(join(dir, ".git"))) initRepository(dir);
  git(dir, "add", "-f", ".");
  git(dir, "commit", "--allow-empty", "-m", "all");
}

/** A project folder, seen from outside. */
export class Project {
  constructor(dir) {
    mkdirSync(dir, { recursive: true });
    this.dir = dir;
    this.inbox = join(dir, ".claude-inbox");
    this.archive = join(this.inbox, ".read");
  }

  withInbox() {
    mkdirSync(this.inbox, { recursive: true });
    return this;
  }

  drop(name, content = `text of ${name}`) {
    return write(join(this.inbox, name), content);
  }

  waiting() {
    return visibleIn(this.inbox);
  }

  read() {
    return visibleIn(this.archive);
  }

  claims() {
    return visibleIn(join(this.archive, ".claims"));
  }
}
