// Leaves out what a program drew and then replaced, such as the frames of a progress bar. A carriage return alone is no
// evidence of that, because some programs end their lines with one.
import { clean, STRING_SEQUENCE, STYLE_SEQUENCE } from "./terminal.ts";

export interface FinalText {
  text: string;
  /** False if any words were left out, in which case the reader must be told where the original is. */
  isWhole: boolean;
}

/** A line feed, a carriage return, a command that moves the cursor between lines or erases, or the text between those. */
const TOKEN = String.raw`\r{0,2}\n|\r|\x1b\[(\d*)([ABEFGJK])|\x1b?[^\r\n\x1b]+`;
/** A spinner's stroke that a backspace removes, or the first of two prints of a letter, which is how `man` shows bold. */
const OVERSTRIKE = String.raw`[|/\\_-]\x08|([^\x08])\x08(?=\1)`;
/** Sequences that hold words, or that can be a stray escape character in front of a digit. */
const HIDING = String.raw`${STRING_SEQUENCE}|\x1b[78]`;
const DRAWING = String.raw`\r(?!\n)|[\x08\x1b]`;
/** A percentage, or a spinner that is drawn in braille. */
const PROGRESS = /\d ?%|^[\u2800-\u28ff]/;

const lettersOf = (text: string): string => text.replace(/\P{L}/gu, "");

function isNextFrame(previous: string, next: string): boolean {
  return PROGRESS.test(previous) && PROGRESS.test(next) && lettersOf(previous) === lettersOf(next);
}

/** Cleans the text as `clean` does, and keeps only the last state of each line that was redrawn. */
export function withoutFrames(input: string): FinalText {
  const hasOnlyCarriageReturns = !input.includes("\n") && !input.includes("\x1b") && !input.includes("\b");
  if (hasOnlyCarriageReturns || !new RegExp(DRAWING).test(input)) return { text: clean(input), isWhole: true };
  const plain = input.replace(new RegExp(STYLE_SEQUENCE, "g"), "");
  const drawn = plain.replace(new RegExp(OVERSTRIKE, "g"), "");
  let isWhole = drawn.length === plain.length;
  const lines = [""];
  let row = 0;
  let isAtStart = true;
  const erase = (index: number): void => {
    isWhole &&= lines[index]?.trim() === "";
    lines[index] = "";
  };
  for (const [token, count, command] of drawn.matchAll(new RegExp(TOKEN, "g"))) {
    const steps = Number(count) || 1;
    if (command === "K" || command === "J") {
      // Clearing the whole screen is passed over, since a terminal would keep that text in its scrollback.
      if (count === "2" ? command === "K" : isAtStart) erase(row);
      for (; command === "J" && !Number(count) && lines.length > row + 1; lines.pop()) erase(lines.length - 1);
    } else if (command === "G" && steps > 1) {
      lines[row] += " ";
    } else if (command || token === "\r" || token.endsWith("\n")) {
      if (command === "A" || command === "F") row = Math.max(0, row - steps);
      if (command === "B" || command === "E") row = Math.min(lines.length - 1, row + steps);
      if (token.endsWith("\n") && ++row === lines.length) lines.push("");
      isAtStart = true;
    } else {
      const previous = isAtStart && lines[row];
      // The cursor is above the last line only when a program has moved it there in order to redraw.
      if (previous && (row < lines.length - 1 || isNextFrame(previous, token))) erase(row);
      else if (previous) row = lines.push("") - 1;
      lines[row] += token;
      isAtStart = false;
    }
  }
  const text = lines.join("\n");
  return { text: clean(text), isWhole: isWhole && !new RegExp(HIDING).test(text) };
}
