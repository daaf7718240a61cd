// The one table layout, for the commands and for `top`. On a terminal its columns are coloured and fitted to the width, and in
// a pipe they are plain and whole.
import { styleText } from "node:util";
import { stateWord } from "../ledger/fold.ts";
import { oneLine } from "../message/text.ts";
import { cut, hasUncertainWidth, widthOf } from "./width.ts";

export type Color = "bold" | "dim" | "green" | "yellow" | "red";
export type Cell = string | undefined | { text: string | undefined; color?: Color };

interface TextCell {
  text: string;
  color?: Color;
}

const GAP = "  ";
/** On a terminal, no column but the last is wider than this. */
const MAX_COLUMN = 48;
/** With less room than this, the end of a row goes on a line of its own. */
const MIN_WRAP = 30;
const STATE_COLORS: Record<string, Color> = {
  waiting: "yellow",
  claimed: "yellow",
  working: "yellow",
  paused: "yellow",
  "needs you": "red",
  failing: "red",
  "not taking mail": "red",
  held: "red",
  failed: "red",
  idle: "green",
  stored: "green",
  answered: "green",
  finished: "green",
};

export const dim = (text: string | undefined): Cell => ({ text, color: "dim" });
export const bold = (text: string | undefined): Cell => ({ text, color: "bold" });
export const stateCell = (state: string): Cell => ({ text: stateWord(state), color: STATE_COLORS[state] ?? "dim" });

/** Node reads a dozen environment variables to answer this, so we ask only once. */
let hasColors: boolean | undefined;

export function paint(text: string, color: Color | undefined): string {
  if (!text || !color || !process.stdout.isTTY) return text;
  hasColors ??= process.stdout.hasColors();
  return hasColors ? styleText(color, text, { validateStream: false }) : text;
}

/** Wraps cells into lines. Lines break only between words, so that a path or an id can still be copied. */
function wrap(cells: TextCell[], width: number): string[] {
  const lines: string[] = [];
  let used = Infinity;
  for (const { text, color } of cells.filter(({ text }) => text)) {
    for (const [index, word] of (width === Infinity ? [text] : text.split(" ")).entries()) {
      const gap = index === 0 ? GAP : " ";
      const goesOn = lines.length > 0 && used + gap.length + widthOf(word) <= width;
      used = (goesOn ? used + gap.length : 0) + widthOf(word);
      lines.push((goesOn ? lines.pop() + gap : "") + paint(word, color));
    }
  }
  return lines;
}

export function textCellOf(cell: Cell): TextCell {
  const { text = "", color = undefined } = typeof cell === "object" ? cell : { text: cell };
  return { text: oneLine(text), color };
}

/** Aligns the cells that `widths` covers. `margin` is the room that lies to the left of the table on the screen. */
function headOf(row: TextCell[], widths: number[], margin = 0): string {
  const cells = widths.map((width, column) => {
    const { text = "", color } = row[column] ?? {};
    const shown = cut(text, width);
    // Terminals differ on the width of some characters, so the cursor is told where the next column starts.
    const isUncertain = process.stdout.isTTY && hasUncertainWidth(shown);
    const move = isUncertain ? `\x1b[${margin + spanOf(widths.slice(0, column + 1)) + 1}G` : "";
    return width > 0 ? paint(shown, color) + " ".repeat(width - widthOf(shown)) + GAP + move : "";
  });
  return cells.join("");
}

/**
 * Returns the lines of one row. The cells after the aligned ones are wrapped beside those, or below if there is too little
 * room.
 */
function linesOf(row: TextCell[], widths: number[], screen: number): string[] {
  const rest = row.slice(widths.length);
  const restText = rest.map(({ text }) => text).join(GAP);
  const fitsBeside = screen - spanOf(widths) >= Math.min(MIN_WRAP, widthOf(restText.trim()));
  const indent = fitsBeside ? spanOf(widths) : 2 * GAP.length;
  const tail = wrap(rest, screen - indent);
  const first = headOf(row, widths) + (fitsBeside ? (tail.shift() ?? "") : "");
  return [first.trimEnd(), ...tail.map((line) => " ".repeat(indent) + line)];
}

/** Returns the total width of these columns and their gaps. An empty column takes no gap. */
function spanOf(widths: number[]): number {
  return widths.reduce((sum, width) => sum + (width && width + GAP.length), 0);
}

export class Table {
  /** The widths of the columns only grow, so that rows which come later stay under the first. */
  readonly #widths: number[] = [];

  /** Lays the rows out for standard output. The end of a long row is wrapped. */
  format(rows: Cell[][]): string {
    const screen = (process.stdout.isTTY && process.stdout.columns) || Infinity;
    const table = this.#measure(rows, screen);
    const widths = this.#widths;
    const fitting = widths.filter((_, column) => spanOf(widths.slice(0, column + 1)) <= screen + GAP.length);
    return table.flatMap((row) => linesOf(row, fitting, screen)).join("\n");
  }

  /** Lays each row out on one line. The widest column gives way until the end of a row has some room. */
  fit(rows: Cell[][], width: number, margin: number): string[] {
    const table = this.#measure(rows, width);
    const widths = [...this.#widths];
    const wanted = Math.min(MIN_WRAP, width / 3, Math.max(...table.map((row) => widthOf(row.at(-1)?.text ?? ""))));
    while (spanOf(widths) > Math.max(0, width - wanted)) {
      const widest = Math.max(...widths);
      widths[widths.indexOf(widest)] = widest - 1;
    }
    return table.map((row) => {
      const { text = "", color } = row.at(-1) ?? {};
      return (headOf(row, widths, margin) + paint(cut(text, width - spanOf(widths)), color)).trimEnd();
    });
  }

  #measure(rows: Cell[][], screen: number): TextCell[][] {
    const widest = screen === Infinity ? screen : Math.min(MAX_COLUMN, Math.floor(screen * 0.4));
    const table = rows.map((row) => row.map(textCellOf));
    const widths = this.#widths;
    for (const row of table) {
      for (const [column, { text }] of row.slice(0, -1).entries())
        widths[column] = Math.max(widths[column] ?? 0, Math.min(widest, widthOf(text)));
    }
    return table;
  }
}
