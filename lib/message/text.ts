// Text that is safe to show in a terminal or to a model, and small conversions that every folder needs.
import { stripVTControlCharacters } from "node:util";

/** Removes colour codes and control characters, and makes every line end `\n`. Tabs stay. */
export function clean(text: string): string {
  return stripVTControlCharacters(text)
    .replace(/\r\n?/g, "\n")
    .replace(/[^\P{Cc}\n\t]/gu, "");
}

/** For names, subjects and header values: whatever they hold, they cannot start a second line. */
export function oneLine(text: string): string {
  return clean(text)
    .replace(/[\n\t\u2028\u2029]+/g, " ")
    .trim();
}

/** The facts that are present, on one line. */
export function factLine(...facts: (string | false | undefined)[]): string {
  return oneLine(facts.filter(Boolean).join(" · "));
}

export function clip(text: string, length: number): string {
  // The cut may fall inside a surrogate pair.
  return text.length <= length ? text : `${text.slice(0, length - 1).replace(/\p{Cs}$/u, "")}…`;
}

/** For a command that we show to a model: the text stays one word, whatever it holds. */
export function shellWord(text: string): string {
  return /^[\w./-]+$/.test(text) ? text : `'${text.replaceAll("'", `'\\''`)}'`;
}

export function plural(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}

/** Names the first few, and counts the rest. */
export function someOf(names: string[]): string {
  const shown = names.slice(0, 3).map(oneLine).join(", ");
  return names.length > 3 ? `${shown} and ${names.length - 3} more` : shown;
}

export function formatBytes(bytes: number): string {
  const power = Math.min(3, Math.floor(Math.log2(bytes || 1) / 10));
  return `${Number((bytes / 1024 ** power).toFixed(1))} ${["bytes", "KiB", "MiB", "GiB"][power]}`;
}

export function formatAge(since: number): string {
  const seconds = Math.max(0, Math.floor((Date.now() - since) / 1000));
  if (seconds < 60) return `${seconds}s`;
  if (seconds < 3600) return `${Math.floor(seconds / 60)}m`;
  return seconds < 86_400 ? `${Math.floor(seconds / 3600)}h` : `${Math.floor(seconds / 86_400)}d`;
}

/** The fields of a JSON object. Any other text has none. */
export function parseObject<Shape = Record<string, unknown>>(text: string): Partial<Shape> {
  try {
    const parsed: unknown = JSON.parse(text);
    return typeof parsed === "object" && parsed !== null ? parsed : {};
  } catch {
    return {};
  }
}

export function codeOf(error: unknown): string | undefined {
  return (error as NodeJS.ErrnoException | undefined)?.code;
}

export function messageOf(error: unknown): string {
  return clean(error instanceof Error ? error.message : String(error));
}

/** A system error without its call and paths, which differ at each attempt and would defeat reporting it once. */
export function causeOf(error: unknown): string {
  return oneLine(messageOf(error)).replace(/^(E[A-Z]+: [^,]+), .*/, "$1");
}
