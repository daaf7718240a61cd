// A container: bubblewrap, with its own mounts, pids, host name, machine id and home. It shares only the network, for the model.
import { spawn, spawnSync } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { existsSync, lstatSync, readlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { findProgram } from "../../lib/store/platform/programs.ts";
import { HAS_OTHER_UIDS } from "./platform.ts";
import { childrenOf, isRunning, signal } from "./processes.ts";
import { write } from "./scratch.ts";
import { until } from "./wait.ts";
import { ROOT, World } from "./world.ts";

const HOME = "/home/dev";
const IS_ROOT = process.getuid() === 0;
/** sshd would take such a root for a real one, so inside it is an ordinary user. */
const ID_INSIDE = IS_ROOT && !HAS_OTHER_UIDS ? "1000" : undefined;

const mount = (flag, from, to = from) => ["--dir", dirname(to), flag, from, to];

function systemMounts() {
  const system = ["/usr", "/bin", "/sbin", "/lib", "/lib64"].filter(existsSync);
  const nodes = [process.execPath, process.env.SYSTEM_NODE ?? []].flat().map((path) => join(path, "..", ".."));
  return [
    ...system.flatMap((dir) =>
      lstatSync(dir).isSymbolicLink() ? ["--symlink", readlinkSync(dir), dir] : ["--ro-bind", dir, dir],
    ),
    ...[
      "--proc",
      "/proc",
      "--dev",
      "/dev",
      "--perms",
      "1777",
      "--tmpfs",
      "/tmp",
      "--dir",
      "/run/sshd",
      "--dir",
      "/var/empty",
    ],
    ...[...nodes, ROOT].flatMap((dir) => mount("--ro-bind", dir)),
  ];
}

/** Its `home` and `project` are the folders as seen from outside. */
export class Container extends World {
  /** `mounts` maps a path inside to a folder outside. */
  constructor(outer, { name = "box", uid = process.getuid(), mounts = {}, ...options } = {}) {
    super({ __proto__: outer.model, close() {} }, options);
    Object.assign(this, { name, uid });
    this.mounts = { [HOME]: this.home, ...mounts };
    this.cwd = Object.keys(mounts)[0] ?? `${HOME}/project`;
    this.env.HOME = HOME;
    const etc = join(this.home, "etc");
    write(join(etc, "machine-id"), randomUUID());
    const id = ID_INSIDE ?? uid;
    write(join(etc, "passwd"), `dev:x:${id}:${id}::${HOME}:/bin/sh\nsshd:x:999:999::/var/empty:/bin/false\n`);
    write(join(etc, "group"), `dev:x:${id}:\n`);
    if (uid !== process.getuid()) spawnSync("chown", ["-hR", `${uid}:${uid}`, this.home]);
    outer.beforeClose(() => this.close());
  }

  async start() {
    const mounts = Object.entries({ "/etc": join(this.home, "etc"), ...this.mounts }).flatMap(([to, from]) =>
      mount("--bind", from, to),
    );
    const own = ["--unshare-pid", "--unshare-uts", "--hostname", this.name, "--die-with-parent"];
    if (ID_INSIDE) own.push("--unshare-user", "--uid", ID_INSIDE, "--gid", ID_INSIDE);
    const bwrap = spawn("bwrap", [...own, ...systemMounts(), ...mounts, "sh", "-c", "echo up; exec sleep 86400"], {
      stdio: ["ignore", "pipe", "inherit"],
    });
    await Promise.race([
      once(bwrap.stdout, "data"),
      once(bwrap, "exit").then(() => Promise.reject(new Error("bwrap failed"))),
    ]);
    [this.pid] = childrenOf(bwrap.pid);
    return this;
  }

  /** What `docker exec` is. */
  enter(cwd = this.cwd) {
    const user = HAS_OTHER_UIDS ? ["-S", `${this.uid}`, "-G", `${this.uid}`] : ["-U", "--preserve-credentials"];
    return [findProgram("nsenter"), "-t", String(this.pid), "-m", "-p", "-u", "-r", ...user, "/usr/bin/env", "-C", cwd];
  }

  spawnPi({ cwd, ...options } = {}) {
    return super.spawnPi({ ...options, wrapper: this.enter(cwd) });
  }

  run(command, { cwd, ...options } = {}) {
    return super.run([...this.enter(cwd), ...command], options);
  }

  /** What `docker rm -f` is. */
  async remove() {
    signal(this.pid, "SIGKILL");
    await until(() => !isRunning(this.pid));
  }

  async close() {
    await this.remove();
    await super.close();
  }
}

/** By default, it has the outer project at /workspace. */
export function container(w, options) {
  return new Container(w, {
    mounts: { "/workspace": w.project.dir },
    settings: { sweepSeconds: 1 },
    ...options,
  }).start();
}
