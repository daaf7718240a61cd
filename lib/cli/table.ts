// Aligned columns: coloured and fitted to the width on a terminal, and plain and whole in a pipe.
import { styleText } from "node:util";
import { oneLine } from "../message/text.ts";

export type Color = "bold" | "dim" | "green" | "yellow" | "red";
export type Cell = string | undefined | { text: string | undefined; color?: Color };

interface TextCell {
  text: string;
  color?: Color;
}

const GAP = "  ";
/** On a terminal, no column but the last is wider. */
const MAX_COLUMN = 48;
/** With less room than this, the end of a row goes on a line of its own. */
const MIN_WRAP = 30;
const WIDE =
  /[\p{Emoji_Presentation}\p{sc=Han}\p{sc=Hangul}\p{sc=Hiragana}\p{sc=Katakana}\u3000-\u303f\uff01-\uff60]|\ufe0f/u;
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

/** Making one is slow, and most commands need none. */
let segmenter: Intl.Segmenter | undefined;

export const dim = (text: string | undefined): Cell => ({ text, color: "dim" });
export const bold = (text: string | undefined): Cell => ({ text, color: "bold" });
export const stateCell = (state: string): Cell => ({ text: state, color: colorOf(state) });
export const colorOf = (state: string): Color => STATE_COLORS[state] ?? "dim";

function charactersOf(text: string): string[] {
  segmenter ??= new Intl.Segmenter();
  return Array.from(segmenter.segment(text), ({ segment }) => segment);
}

export function widthOf(text: string): number {
  if (/^[ -~·→↳]*$/.test(text)) return text.length;
  return charactersOf(text).reduce((width, character) => width + (WIDE.test(character) ? 2 : 1), 0);
}

export function cut(text: string, width: number): string {
  if (widthOf(text) <= width) return text;
  let used = 0;
  const fits = (character: string): boolean => {
    used += widthOf(character);
    return used < width;
  };
  return `${charactersOf(text).filter(fits).join("")}…`;
}

export function paint(text: string, color: Color | undefined): string {
  return text && color && process.stdout.isTTY && process.stdout.hasColors() ? styleText(color, text) : text;
}

/** Breaks between words, so that a path or an id can still be copied. */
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

function textCellOf(cell: Cell): TextCell {
  const { text = "", color = undefined } = typeof cell === "object" ? cell : { text: cell };
  return { text: oneLine(text), color };
}

/** The cells that `widths` covers are aligned. The rest are wrapped beside them, or below if there is too little room. */
function linesOf(row: TextCell[], widths: number[], screen: number): string[] {
  const head = row.slice(0, widths.length).map(({ text, color }, column) => {
    const width = widths[column] ?? 0;
    const shown = cut(text, width);
    return width > 0 ? paint(shown, color) + " ".repeat(width - widthOf(shown)) + GAP : "";
  });
  const rest = row.slice(widths.length);
  const restText = rest.map(({ text }) => text).join(GAP);
  const fitsBeside = screen - spanOf(widths) >= Math.min(MIN_WRAP, widthOf(restText.trim()));
  const indent = fitsBeside ? spanOf(widths) : 2 * GAP.length;
  const tail = wrap(rest, screen - indent);
  const first = head.join("") + (fitsBeside ? (tail.shift() ?? "") : "");
  return [first.trimEnd(), ...tail.map((line) => " ".repeat(indent) + line)];
}

/** An empty column takes no gap. */
function spanOf(widths: number[]): number {
  return widths.reduce((sum, width) => sum + (width && width + GAP.length), 0);
}

export class Table {
  /** The widths of the columns only grow, so that rows which come later stay under the first. */
  readonly #widths: number[] = [];

  format(rows: Cell[][]): string {
    const screen = (process.stdout.isTTY && process.stdout.columns) || Infinity;
    const widest = screen === Infinity ? screen : Math.min(MAX_COLUMN, Math.floor(screen * 0.4));
    const table = rows.map((row) => row.map(textCellOf));
    const widths = this.#widths;
    for (const row of table) {
      for (const [column, { text }] of row.slice(0, -1).entries())
        widths[column] = Math.max(widths[column] ?? 0, Math.min(widest, widthOf(text)));
    }
    const fitting = widths.filter((_, column) => spanOf(widths.slice(0, column + 1)) <= screen + GAP.length);
    return table.flatMap((row) => linesOf(row, fitting, screen)).join("\n");
  }
}
