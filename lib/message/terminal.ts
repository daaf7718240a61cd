// Makes text that was written for a terminal safe to show. Every word is kept, and the cost is in proportion to the input.

/** A window title or a hyperlink's address. One that is never closed is ordinary text behind a stray escape character. */
export const STRING_SEQUENCE = String.raw`\x1b[\]PX^_][^\x07\x1b\n]*(?:\x07|\x1b\\)`;
/** Colours, the cursor's visibility and the character set. */
export const STYLE_SEQUENCE = String.raw`\x1b\[[0-?]*[mhl]|\x1b[()][0AB]`;
const OTHER_SEQUENCE = String.raw`\x1b\[[0-?]* ?[@-~]|\x1b[78=>]`;
const MOVEMENT = String.raw`\x1b\[[\d;]*[A-Hf]`;
/** A NUL, as `find -print0` writes it, and the four separators of ASCII. */
const SEPARATOR = String.raw`\0\x1c-\x1f`;

const SEQUENCES = new RegExp(`(${MOVEMENT})|${STRING_SEQUENCE}|${STYLE_SEQUENCE}|${OTHER_SEQUENCE}`, "g");
const BETWEEN_WORDS = new RegExp(`(?<=[^\\s${SEPARATOR}])[${SEPARATOR}]+(?=[^\\s${SEPARATOR}])`, "g");
const LINE_ENDS = /\r{0,2}\n\r?|[\r\v\f\x85]/g;
const CONTROLS = /[^\P{Cc}\n\t]/gu;
/** These characters reverse the text that follows them, so that a screen shows something other than what was written. */
const OVERRIDES = /[\u202a-\u202e\u2066-\u2069]/g;
/**
 * Matches whole lines, about 64 KiB at a time. We clean in slices, because a running replacement takes far more memory than
 * its text.
 */
const SLICES = /.{1,65536}[^\n]*\n?\r?/gs;
const NEEDS_CLEANING = new RegExp(`${CONTROLS.source}|${OVERRIDES.source}`, "u");

/**
 * Removes escape sequences and every control character but `\n` and the tab. Each kind of line end becomes `\n`, and two
 * words that a cursor movement or a separator kept apart get a space between them.
 */
export function clean(input: string): string {
  return NEEDS_CLEANING.test(input) ? input.replace(SLICES, cleanLines) : input;
}

function cleanLines(lines: string): string {
  return lines
    .replace(SEQUENCES, (_, movement?: string) => (movement ? "\0" : ""))
    .replace(LINE_ENDS, "\n")
    .replace(BETWEEN_WORDS, " ")
    .replace(CONTROLS, "")
    .replace(OVERRIDES, (character) => `<U+${character.charCodeAt(0).toString(16).toUpperCase()}>`);
}
