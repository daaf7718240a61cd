// Settings files that are JSON with comments. An edit touches one value, and leaves every other byte as it is.
import { causeOf } from "../../message/text.ts";
import { type Change, rewrite } from "./change.ts";
import { readText, unreadable } from "./installer.ts";

interface Token {
  text: string;
  start: number;
  end: number;
}

type Edit = { set: unknown } | { add: string } | { remove: string };

/** Splits the text into tokens, and leaves out the comments. */
function tokensOf(text: string): Token[] {
  const all = text.matchAll(/"(?:[^"\\]|\\.)*"|\/\/.*|\/\*[\s\S]*?\*\/|[\w.+-]+|\S/g);
  return [...all]
    .filter(([token]) => !/^\/[/*]/.test(token))
    .map(({ 0: token, index }) => ({ text: token, start: index, end: index + token.length }));
}

/** Reads a settings file that may have comments and trailing commas. A missing file counts as an empty object. */
export function readSettings<Shape>(path: string): Partial<Shape> {
  const tokens = tokensOf(readText(path) ?? "").map(({ text }) => text);
  const strict = tokens.filter((token, index) => token !== "," || !/^[\]}]$/.test(tokens[index + 1] ?? ""));
  try {
    const parsed = JSON.parse(strict.join(" ") || "{}");
    if (typeof parsed !== "object" || !parsed || Array.isArray(parsed)) throw new Error("it holds no JSON object");
    return parsed;
  } catch (error) {
    throw unreadable(path, causeOf(error));
  }
}

/** The indices of the tokens directly inside the brackets that open at `open`. */
function inside(tokens: Token[], open: number): number[] {
  const indices: number[] = [];
  for (let index = open + 1, depth = 0; depth >= 0; index++) {
    const { text = "}" } = tokens[index] ?? {};
    if (/^[\]}]$/.test(text)) depth--;
    else if (depth === 0) indices.push(index);
    if (/^[[{]$/.test(text)) depth++;
  }
  return indices;
}

/**
 * Returns the change that sets or unsets a plain value, or adds a string to a list or removes one. `keys` is the path to
 * that value or list.
 */
export function settingsEdit(path: string, keys: string[], edit: Edit): Pick<Change, "make" | "file" | "lines"> {
  const wanted = wantedBy(edit);
  const make = (): void => {
    readSettings(path);
    const text = readText(path) ?? "";
    rewrite(path, edited(tokensOf(text).length > 0 ? text : `${text}{}\n`, keys, edit, path));
  };
  return { make, file: path, lines: wanted === undefined ? undefined : JSON.stringify(nested(keys, wanted), null, 2) };
}

function wantedBy(edit: Edit): unknown {
  return "set" in edit ? edit.set : "add" in edit ? [edit.add] : undefined;
}

function nested(keys: string[], value: unknown): unknown {
  return keys.reduceRight((inner, outer) => ({ [outer]: inner }), value);
}

function edited(text: string, keys: string[], edit: Edit, path: string): string {
  const tokens = tokensOf(text);
  const at = (index: number): Token => tokens[index] ?? { text: "", start: 0, end: 0 };
  const splice = (start: number, end: number, words = ""): string => text.slice(0, start) + words + text.slice(end);
  const prepend = (open: number, words: string): string =>
    splice(at(open).end, at(open).end, inside(tokens, open).length > 0 ? `${words},` : words);

  let value = 0;
  for (const [depth, key] of keys.entries()) {
    if (at(value).text !== "{") throw unreadable(path, `"${keys[depth - 1]}" must be an object`);
    const found = inside(tokens, value).findLast(
      (index) => at(index).text === `"${key}"` && at(index + 1).text === ":",
    );
    if (found === undefined)
      return prepend(value, `\n  "${key}": ${JSON.stringify(nested(keys.slice(depth + 1), wantedBy(edit) ?? []))}`);
    value = found + 2;
  }
  const withComma = (index: number): number => at(at(index + 1).text === "," ? index + 1 : index).end;
  if ("set" in edit && edit.set === undefined) return splice(at(value - 2).start, withComma(value));
  if ("set" in edit) return splice(at(value).start, at(value).end, JSON.stringify(edit.set));
  if (at(value).text !== "[") throw unreadable(path, `"${keys.at(-1)}" must be a list`);
  if ("add" in edit) return prepend(value, JSON.stringify(edit.add));
  const item = inside(tokens, value).find((index) => at(index).text === JSON.stringify(edit.remove));
  return item === undefined ? text : splice(at(item).start, withComma(item));
}
