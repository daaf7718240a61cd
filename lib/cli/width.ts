// How much room a text takes in a terminal, and how to cut or wrap it so that no character is hidden.

const ASCII = /^[ -~]*$/;
/** Combining marks, joiners and the later parts of a Korean syllable sit on the character before them. A soft
 * hyphen has a cell, and the mark that makes a character an emoji adds one. */
const NO_WIDTH = /(?!\u00ad|\ufe0f)[\p{Mn}\p{Me}\p{Cf}\u1160-\u11ff\ud7b0-\ud7ff]/u;
/** These are the blocks that Unicode calls wide or full-width, and the emoji. A flag is two narrow letters. */
const DOUBLE_WIDTH =
  /[\u1100-\u115f\u2329\u232a\u2e80-\u303e\u3041-\ua4cf\ua960-\ua97f\uac00-\ud7a3\uf900-\ufaff\ufe10-\ufe19\ufe30-\ufe6f\uff01-\uff60\uffe0-\uffe6\u{16fe0}-\u{1b2ff}\u{1f200}-\u{1f2ff}\u{20000}-\u{3fffd}]|(?!\p{RI})\p{Emoji_Presentation}/u;
/** One character as a reader sees it: a flag, or a letter with its marks and with whatever is joined to it. */
const CHARACTER = /\p{RI}{2}|.(?:[\p{M}\p{Emoji_Modifier}\u1160-\u11ff]|\u200d.?){0,20}/gsu;
const JOINED_EMOJI = /\p{ExtPict}(?:\p{EMod}|\ufe0f|\u200d\p{ExtPict})+/gu;
const WORD = /\s+|\S+/g;

/**
 * Terminals draw a joined emoji as one picture or as several, and this is the most room that any of them takes. In a pipe
 * nothing can be hidden, so there such an emoji counts as the one picture that it is meant to be.
 */
export function widthOf(text: string): number {
  if (ASCII.test(text)) return text.length;
  let width = 0;
  for (const each of process.stdout.isTTY ? text : text.replace(JOINED_EMOJI, "🙂"))
    width += NO_WIDTH.test(each) ? 0 : DOUBLE_WIDTH.test(each) ? 2 : 1;
  return width;
}

/** Whether some terminals draw this text narrower than `widthOf` says. */
export function hasUncertainWidth(text: string): boolean {
  return /[\p{Mc}\p{Emoji_Modifier}]|\u200d|\ufe0f/u.test(text);
}

/** Breaks one line at the edge, in the middle of a word if need be. The first piece has `firstWidth`. */
export function* broken(line: string, width: number, firstWidth = width): Generator<string> {
  let piece = "";
  let room = firstWidth;
  for (const [character] of line.matchAll(CHARACTER)) {
    const needed = widthOf(character);
    if (needed > room && room < width) {
      yield piece;
      piece = "";
      room = width;
    }
    piece += character;
    room -= needed;
  }
  yield piece;
}

export function cut(text: string, width: number): string {
  if (widthOf(text) <= width) return text;
  const [start = ""] = broken(text, Infinity, width - 1);
  return width > 0 ? `${start}…` : "";
}

/** Breaks a text between its words. It gives one line at a time, so that a long text costs only what is looked at. */
export function* wrapped(text: string, width: number): Generator<string> {
  for (const [source] of text.matchAll(/(?<=^|\n)[^\n]*/g)) {
    let line = "";
    let used = 0;
    for (const [word] of source.replaceAll("\t", "    ").matchAll(WORD)) {
      const needed = word.length > 4 * width ? Infinity : widthOf(word);
      if (used + needed <= width) {
        line += word;
        used += needed;
        continue;
      }
      // A word that no line could hold, such as a sentence in Japanese, starts where the line has got to.
      const pieces = needed > width ? broken(word, width, width - used) : ["", word === " " ? "" : word];
      let isFirst = true;
      for (const piece of pieces) {
        if (!isFirst) yield line;
        line = isFirst ? line + piece : piece;
        isFirst = false;
      }
      used = widthOf(line);
    }
    yield line;
  }
}
