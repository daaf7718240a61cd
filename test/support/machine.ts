// Another machine: a container whose real sshd is reached through a pipe, so that no address is involved.
import { execFileSync } from "node:child_process";
import { chmodSync, existsSync, readFileSync, renameSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { findProgram } from "../../lib/store/platform/programs.ts";
import { Container } from "./container.ts";
import { processesWithHome } from "./processes.ts";
import { write } from "./scratch.ts";

const LINK = fileURLToPath(new URL("link.mjs", import.meta.url));

class Machine extends Container {
  /** `{}` is a sound link. See link.mjs for the rest. */
  setLink(state) {
    renameSync(write(`${this.control}.new`, JSON.stringify(state)), this.control);
  }

  /** The arguments of each ssh that has been started. */
  calls() {
    return existsSync(this.log) ? readFileSync(this.log, "utf8").trim().split("\n") : [];
  }

  connections() {
    const isSsh = (pid) => readFileSync(`/proc/${pid}/comm`, "utf8") === "ssh\n";
    return processesWithHome(this.outer.home).filter((pid) => {
      try {
        return isSsh(pid);
      } catch {
        return false;
      }
    });
  }
}

/** Lists it as `build` for the outer world. `keyOptions` go before the key in authorized_keys. */
export async function machine(w, { keyOptions = "", isDirect = false, settings, ...options } = {}) {
  const far = await new Machine(w, { name: "build", settings: { sweepSeconds: 1 }, ...options }).start();
  const dir = join(w.home, "ssh");
  Object.assign(far, { outer: w, control: write(join(dir, "link.json"), "{}"), log: join(dir, "calls") });
  const newKey = (path) => {
    execFileSync("ssh-keygen", ["-q", "-t", "ed25519", "-N", "", "-C", "test", "-f", path]);
    return readFileSync(`${path}.pub`, "utf8");
  };
  write(join(dir, "known_hosts"), `build ${newKey(join(far.home, "host_key"))}`);
  write(join(far.home, "authorized_keys"), `${keyOptions} ${newKey(join(dir, "key"))}`);
  const lines = ["HostKey /home/dev/host_key", "AuthorizedKeysFile /home/dev/authorized_keys", "StrictModes no"];
  write(join(far.home, "sshd_config"), `${lines.join("\n")}\nSetEnv PATH=/usr/bin:/bin\n`);
  const sshd = [...far.enter("/"), findProgram("sshd"), "-i", "-f", "/home/dev/sshd_config"];
  const proxy = [...(isDirect ? [] : [process.execPath, LINK, far.control]), ...sshd].join(" ");
  const client = [
    `ProxyCommand ${proxy}`,
    "User dev",
    `IdentityFile ${dir}/key`,
    "IdentitiesOnly yes",
    "IdentityAgent none",
  ];
  write(
    join(dir, "config"),
    `${client.join("\n")}\nUserKnownHostsFile ${dir}/known_hosts\nGlobalKnownHostsFile /dev/null\n`,
  );
  // ssh finds its settings through the password file, not HOME.
  const script = `#!/bin/sh\necho "$*" >> ${far.log}\nexec ${findProgram("ssh")} -F ${dir}/config "$@"\n`;
  chmodSync(write(join(dir, "bin", "ssh"), script), 0o755);
  w.env.PATH = `${join(dir, "bin")}:${w.env.PATH}`;
  w.configure({ machines: ["build"], ...settings });
  if (options.install !== false) await far.cli(["setup", "pi"], { env: { PATH: "/usr/bin:/bin" } });
  return far;
}
