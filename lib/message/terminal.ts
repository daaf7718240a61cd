// What a terminal would have left of a text: no escape sequences, and only the last state of a line that was redrawn.

const STRING_SEQUENCE = String.raw`(?:\x1b[\]PX^_]|[\x90\x98\x9d-\x9f])[^\x07\x1b\x9c\n]*(?:\x07|\x1b\\|\x9c)?`;
const CONTROL_SEQUENCE = String.raw`(?:\x1b\[|\x9b)(?<parameters>[0-?]*)[ -/]*(?<command>[@-~])?`;
const SHORT_SEQUENCE = String.raw`\x1b[ -/]*[0-~]`;
const CONTROL = String.raw`[\x00-\x08\x0a-\x1f\x7f-\x9f]`;
const TOKEN = new RegExp(
  `${STRING_SEQUENCE}|${CONTROL_SEQUENCE}|${SHORT_SEQUENCE}|${CONTROL}|(?<text>[\\P{Cc}\\t]+)`,
  "gu",
);
/** No terminal is larger. Without a bound, a few bytes could ask for gigabytes of spaces, or erase a whole log. */
const MAX_MOVE = 500;

/** Leaves no control character but `\n` and tabs. */
export function clean(input: string): string {
  if (!/[^\P{Cc}\n\t]/u.test(input)) return input;
  const lines: string[][] = [[]];
  let row = 0;
  let column = 0;
  for (const { 0: token, groups: { text, parameters = "", command = "" } = {} } of input.matchAll(TOKEN)) {
    const line = lines[row] ?? [];
    const count = Math.min(MAX_MOVE, Number.parseInt(parameters, 10) || 1);
    for (const character of text ?? "") {
      while (line.length < column) line.push(" ");
      line[column++] = character;
    }
    if (token === "\n" && ++row === lines.length) lines.push([]);
    if (token === "\n" || token === "\r" || command === "E" || command === "F") column = 0;
    if (token === "\b" || command === "D") column = Math.max(0, column - count);
    if (command === "C") column = Math.min(column + count, Math.max(line.length, MAX_MOVE));
    if (command === "G") column = count - 1;
    if (command === "A" || command === "F") row = Math.max(0, lines.length - MAX_MOVE, row - count);
    if (command === "B" || command === "E") row = Math.min(lines.length - 1, row + count);
    if (command === "K" && parameters === "1") line.fill(" ", 0, column + 1);
    if (command === "K" && parameters === "2") line.length = 0;
    // Clearing the whole screen is passed over: it would erase what a terminal keeps in its scrollback.
    if (/^0?[JK]$/.test(parameters + command)) line.splice(column);
    if (/^0?J$/.test(parameters + command)) lines.splice(row + 1);
  }
  return lines.map((line) => line.join("")).join("\n");
}
