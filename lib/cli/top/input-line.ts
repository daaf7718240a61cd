// The input line of `top`. `node:readline` does the editing, and we draw its text and cursor ourselves.

import { createInterface, type Key } from "node:readline";
import { PassThrough, Writable } from "node:stream";
import { clean, oneLine } from "../../message/text.ts";
import { broken, widthOf } from "../width.ts";

/** readline edits a single line, so a line break is kept in it as a character that `clean` lets into no text. */
const BREAK = "\x1e";
/** Only this many characters on each side of the cursor are laid out, so that a long paste stays quick. */
const NEAR = 4000;

export class InputLine {
  readonly #prompt: string;
  readonly #editor = createInterface({
    input: new PassThrough(),
    output: new Writable({ write: (_chunk, _encoding, done) => done() }),
    terminal: true,
    historySize: 0,
  });

  constructor(prompt: string, text = "") {
    this.#prompt = oneLine(prompt);
    this.insert(text);
  }

  get text(): string {
    return this.#editor.line.replaceAll(BREAK, "\n");
  }

  insert(text: string): void {
    if (text) this.#editor.write(clean(text).replaceAll("\n", BREAK));
  }

  replace(text: string): void {
    this.#editor.write(null, { ctrl: true, name: "e" });
    this.#editor.write(null, { ctrl: true, name: "u" });
    this.insert(text);
  }

  press(character: string | undefined, key: Key): void {
    // readline would take these keys for the end of its input, and for suspending the process.
    const isEnd = key.ctrl && (key.name === "z" || (key.name === "d" && this.#editor.line === ""));
    if (key.name === "enter" || key.name === "return") this.insert("\n");
    else if (!isEnd) this.#editor.write(character && clean(character), key);
  }

  /** Returns at most `height` lines to show, and the place of the cursor in them. */
  draw(width: number, height: number): { lines: string[]; row: number; column: number } {
    const { line, cursor } = this.#editor;
    const layOut = (text: string): string[] =>
      text
        .replaceAll("\t", "    ")
        .split(BREAK)
        .flatMap((each) => [...broken(each, width)]);
    const before = (cursor > NEAR ? "…" : `${this.#prompt}: `) + line.slice(Math.max(0, cursor - NEAR), cursor);
    const upToCursor = layOut(before);
    const first = Math.max(0, upToCursor.length - height);
    const lines = layOut(before + line.slice(cursor, cursor + NEAR)).slice(first, first + height);
    return { lines, row: upToCursor.length - 1 - first, column: widthOf(upToCursor.at(-1) ?? "") };
  }
}
