// Drives a real agent in a real terminal, on a tmux server of its own.
import { execFileSync, spawn, spawnSync } from "node:child_process";
import { isRunning } from "./processes.ts";
import { sleep, until } from "./wait.ts";

const ESCAPE = "\x1b";

export class Terminal {
  pauseMs = 0;
  #socket;

  constructor(command, { cwd, env, socket, columns = 100, rows = 50 }) {
    this.#socket = socket;
    const size = ["-x", String(columns), "-y", String(rows)];
    const start = ["-u", "-f", "/dev/null", "-S", socket, "new-session", "-d", "-c", cwd, ...size, ...command];
    execFileSync("tmux", start, { env: { ...env, LANG: "C.UTF-8" } });
    this.pid = Number(this.#tmux("display-message", "-p", "#{pane_pid}"));
  }

  #tmux(...args) {
    return execFileSync("tmux", ["-u", "-S", this.#socket, ...args], { encoding: "utf8" });
  }

  screen() {
    return this.#tmux("capture-pane", "-p");
  }

  /** The escape codes that come just before the last place where the screen has `text`. */
  styleOf(text) {
    const styled = this.#tmux("capture-pane", "-p", "-e");
    return styled.slice(0, styled.lastIndexOf(text)).match(new RegExp(`(${ESCAPE}\\[[\\d;]*m)*$`))[0];
  }

  title() {
    return this.#tmux("display-message", "-p", "#{pane_title}");
  }

  /** What stands between the editor's two rules. */
  editor() {
    return (
      this.screen()
        .split(/^─.*─$/m)
        .at(-2)
        ?.trim() ?? ""
    );
  }

  async #until(condition, awaited) {
    await until(condition).catch(() => {
      throw new Error(`The screen never showed ${awaited}:\n${this.screen()}`);
    });
  }

  shows(pattern) {
    return this.#until(() => pattern.test(this.screen()), pattern);
  }

  /** The model's "ok" has a line to itself. A hint or a folder's name, both picked at random, can have those letters too. */
  showsAnswer() {
    return this.shows(/^ *ok *$/m);
  }

  /** Attaches a client in control mode, which takes commands on its input, and prints all that the program draws. */
  control() {
    return spawn("tmux", ["-u", "-S", this.#socket, "-C", "attach", "-f", "ignore-size"]);
  }

  resize(columns, rows) {
    this.#tmux("resize-window", "-x", String(columns), "-y", String(rows));
  }

  press(...keys) {
    this.#tmux("send-keys", ...keys);
  }

  /** A program that is starting can draw a screen before it listens, so a key with no effect is pressed again. */
  pressUntil(key, isDone) {
    return until(() => {
      this.press(key);
      return until(() => isDone(this.screen()), 5000).catch(() => false);
    });
  }

  type(text) {
    this.press("-l", text);
  }

  /** A terminal marks the start and end of a paste, if the program has asked for that and the terminal can. */
  paste(text, { isMarked }) {
    this.#tmux("set-buffer", text);
    this.#tmux("paste-buffer", ...(isMarked ? ["-p"] : []));
  }

  async submit(text) {
    this.type(text);
    const unwrapped = (some) => some.replace(/\s/g, "");
    await this.#until(() => unwrapped(this.editor()).includes(unwrapped(text).slice(0, 40)), `${text} in the editor`);
    await sleep(this.pauseMs);
    this.press("Enter");
  }

  ended() {
    return until(() => !isRunning(this.pid));
  }

  kill() {
    spawnSync("tmux", ["-S", this.#socket, "kill-server"]);
  }
}
