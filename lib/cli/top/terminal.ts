// The terminal while `top` has it: drawing a frame, reading keys and pastes, and lending it to the user's editor.

import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { constants } from "node:os";
import { join } from "node:path";
import { createInterface, emitKeypressEvents, type Key } from "node:readline";
import { PassThrough } from "node:stream";
import { createFile, readBytes, remove } from "../../store/door.ts";
import { makePrivateDir } from "../../store/files.ts";
import { editorCommand } from "../../store/platform/programs.ts";

export type Input = { paste: string } | { character?: string; key: Key };

export interface Frame {
  lines: string[];
  /** The cursor is shown only in an input line. Its row and column count from 0. */
  cursor?: { row: number; column: number };
}

/** These codes switch to the other screen, turn wrapping off, and have the terminal mark the start and end of a paste. */
const ENTER = "\x1b[?1049h\x1b[?7l\x1b[?2004h";
const LEAVE = "\x1b[?2004l\x1b[?7h\x1b[?25h\x1b[?1049l";
/** An escape character that nothing follows within this time is the Esc key. */
const ESCAPE_MS = 30;

/** Detects a paste in a terminal that does not mark pastes. Nobody types several lines in one instant. */
function isUnmarkedPaste(input: string): boolean {
  return !input.includes("\x1b") && /[^\r\n][\r\n]+\P{Cc}/u.test(input);
}

export class Terminal {
  #shown: string[] = [];
  #cursor = "";
  #isTaken = false;

  /** `onInput` is given each key and each paste. `onResize` must draw the screen again. */
  constructor(onInput: (input: Input) => void, onResize: () => void) {
    const keys = new PassThrough();
    emitKeypressEvents(keys, createInterface({ input: new PassThrough(), escapeCodeTimeout: ESCAPE_MS }));
    let paste: string | undefined;
    keys.on("keypress", (character: string | undefined, key: Key) => {
      if (key.name === "paste-start") paste = "";
      else if (paste === undefined) onInput({ character, key });
      else if (key.name !== "paste-end") paste += key.sequence;
      else {
        onInput({ paste });
        paste = undefined;
      }
    });
    process.stdin.setEncoding("utf8").on("data", (text: string) => {
      if (paste === undefined && isUnmarkedPaste(text)) onInput({ paste: text });
      else keys.write(text);
    });
    process.stdout.on("resize", () => {
      this.#shown = [];
      onResize();
    });
    process.on("exit", () => this.#giveBack());
    for (const signal of ["SIGINT", "SIGQUIT", "SIGTERM", "SIGHUP"] as const) {
      // While the editor has the terminal, the keys that send the first two signals are meant for the editor.
      const isFromKey = signal === "SIGINT" || signal === "SIGQUIT";
      process.on(signal, () => (this.#isTaken || !isFromKey) && process.exit(128 + constants.signals[signal]));
    }
    this.#take();
  }

  get size(): { width: number; height: number } {
    return { width: process.stdout.columns || 80, height: process.stdout.rows || 24 };
  }

  /** Writes only the lines that have changed. */
  draw({ lines, cursor }: Frame): void {
    if (!this.#isTaken) return;
    const changes = lines
      .map((line, row) => (line === this.#shown[row] ? "" : `\x1b[${row + 1}H\x1b[K${line}`))
      .join("");
    const place = cursor ? `\x1b[${cursor.row + 1};${cursor.column + 1}H\x1b[?25h` : "";
    if (changes || place !== this.#cursor) process.stdout.write(`\x1b[?25l${changes}${place}`);
    this.#shown = lines;
    this.#cursor = place;
  }

  /** Opens a text in the user's editor, by way of a file in `dir`, and resolves to what was saved. */
  async edit(text: string, dir: string): Promise<string> {
    const path = join(dir, `${randomUUID()}.md`);
    const { editor, line } = editorCommand(path);
    makePrivateDir(dir);
    createFile(path, text);
    this.#giveBack();
    try {
      const [status] = await once(spawn(line, { shell: true, stdio: "inherit" }), "exit");
      if (status !== 0) throw new Error(`The editor, ${editor}, failed. The text is as it was.`);
      return new TextDecoder().decode(readBytes(path, Infinity)).trimEnd();
    } finally {
      remove(path);
      this.#take();
    }
  }

  #take(): void {
    this.#isTaken = true;
    this.#shown = [];
    process.stdin.setRawMode(true).resume();
    process.stdout.write(ENTER);
  }

  #giveBack(): void {
    if (!this.#isTaken) return;
    this.#isTaken = false;
    process.stdin.setRawMode(false).pause();
    process.stdout.write(LEAVE);
  }
}
