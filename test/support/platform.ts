// What the machine that runs the tests can do. A test that needs more is skipped there by name, with the reason.
import { spawn, spawnSync } from "node:child_process";
import { HAS_PROC } from "../../lib/store/platform/files.ts";
import { findProgram } from "../../lib/store/platform/programs.ts";
import { IS_WINDOWS, windowsProgram } from "../../lib/store/platform/system.mjs";

export { HAS_PROC, IS_WINDOWS };
export const UNDER_WINE = !!process.env.UNDER_WINE;
/** In a user namespace, root has no other uid to give. */
export const HAS_OTHER_UIDS = process.getuid?.() === 0 && spawnSync("true", { uid: 1000 }).status === 0;

const LACKS = {
  git: !findProgram("git") && "git is not installed",
  proc: !HAS_PROC && "only Linux has /proc",
  links: IS_WINDOWS && "Windows lets few users make a symlink, and has no FIFOs",
  modes: IS_WINDOWS && "Windows has no file modes or user ids",
  signals: IS_WINDOWS && "Windows cannot suspend a process, or send it a signal that it can catch",
  sh: IS_WINDOWS && "Windows has no sh, tmux or ps",
  sockets: IS_WINDOWS && "Windows has named pipes, which leave no file behind",
  flushes: IS_WINDOWS && "on Windows, a file is flushed before it is moved",
  names: IS_WINDOWS && "Windows does not allow such a file name",
  births: UNDER_WINE && "Wine gives a file a new birth time with each write",
};

/** Returns the options that skip a test where the machine lacks one of these. A false value among them is passed over. */
export function needs(...abilities) {
  return { skip: abilities.map((ability) => LACKS[ability]).find(Boolean) ?? false };
}

/** Starts a process that does nothing, for as long as this one runs. */
export function idleProcess() {
  return spawn(IS_WINDOWS ? windowsProgram("cmd.exe") : "cat", { stdio: ["pipe", "ignore", "ignore"] });
}

/** Returns the variables that make this folder the home, and those that the platform or its imitation cannot do without. */
export function homeVariables(home) {
  const names = IS_WINDOWS ? ["SystemRoot", "ComSpec", "PATHEXT", "TEMP", "TMP"] : HAS_PROC ? [] : ["NODE_OPTIONS"];
  const kept = names.flatMap((name) => (process.env[name] ? [[name, process.env[name]]] : []));
  return { ...Object.fromEntries(kept), HOME: home, ...(IS_WINDOWS && { USERPROFILE: home }) };
}
