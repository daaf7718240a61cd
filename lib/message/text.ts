// Text that is safe to show in a terminal or to a model, and small conversions that every folder needs.
import { clean } from "./terminal.ts";

export { clean };

/** Cleans a name, a subject or a header's value, so that it cannot start a second line whatever it holds. */
export function oneLine(text: string): string {
  return clean(text)
    .replace(/[\n\t\u2028\u2029]+/g, " ")
    .trim();
}

/** The form in which two texts are compared in a search, whatever their case and however their accents are encoded. */
export function searchable(text: string): string {
  return text.normalize().toLowerCase();
}

/** How many slips of the hand lie between two words: a letter added, dropped, changed, or swapped with the next. */
export function editDistance(a: string, b: string): number {
  const rows = [Array.from({ length: b.length + 1 }, (_, column) => column)];
  const at = (row: number, column: number): number => rows[row]?.[column] ?? Infinity;
  for (let i = 1; i <= a.length; i++) {
    const row = [i];
    rows.push(row);
    for (let j = 1; j <= b.length; j++) {
      const swapped = a[i - 1] === b[j - 2] && a[i - 2] === b[j - 1] ? at(i - 2, j - 2) + 1 : Infinity;
      row.push(
        Math.min(at(i - 1, j) + 1, at(i, j - 1) + 1, at(i - 1, j - 1) + (a[i - 1] === b[j - 1] ? 0 : 1), swapped),
      );
    }
  }
  return at(a.length, b.length);
}

const distanceOf = (typed: string, choice: string): number =>
  editDistance(choice.toLowerCase(), typed.slice(0, 100).toLowerCase());

export function nearest(typed: string, choices: string[]): string | undefined {
  return choices.toSorted((a, b) => distanceOf(typed, a) - distanceOf(typed, b))[0];
}

/** Returns ` Did you mean …?` with the nearest choice, or an empty text if no choice is near. */
export function suggest(typed: string, choices: string[]): string {
  const near = nearest(
    typed,
    choices.filter((choice) => distanceOf(typed, choice) <= Math.min(2, choice.length / 3)),
  );
  return near ? ` Did you mean ${shellWord(oneLine(near))}?` : "";
}

/** The facts that are present, on one line. */
export function factLine(...facts: (string | false | undefined)[]): string {
  return oneLine(facts.filter(Boolean).join(" · "));
}

export function clip(text: string, length: number): string {
  // The cut may fall inside a surrogate pair.
  return text.length <= length ? text : `${text.slice(0, length - 1).replace(/\p{Cs}$/u, "")}…`;
}

/** Quotes a text for a POSIX shell, so that the text stays one word whatever it holds. */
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

export function formatAge(since: number, now = Date.now()): string {
  const seconds = Math.max(0, Math.floor((now - since) / 1000));
  if (seconds < 60) return `${seconds}s`;
  if (seconds < 3600) return `${Math.floor(seconds / 60)}m`;
  return seconds < 86_400 ? `${Math.floor(seconds / 3600)}h` : `${Math.floor(seconds / 86_400)}d`;
}

const UNIT_MS: Record<string, number> = { s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 };

/** The milliseconds in a time such as `90s`, `30d` or `1h30m`. A bare number counts in `defaultUnit`, if there is one. */
export function durationOf(text: string, defaultUnit = ""): number | undefined {
  const withUnit = /^[\d.]+$/.test(text) ? text + defaultUnit : text;
  const parts = [...withUnit.matchAll(/(\d+(?:\.\d+)?)([smhd]) ?/gy)];
  if (parts.length === 0 || parts.map(([part]) => part).join("") !== withUnit) return undefined;
  return parts.reduce((ms, [, amount, unit = ""]) => ms + Number(amount) * (UNIT_MS[unit] ?? 0), 0);
}

/** Returns the fields of a JSON object. Any other text gives an empty object. */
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

export function errorText(error: unknown): string {
  return clean(error instanceof Error ? error.message : String(error));
}

/**
 * Returns an error's text without the system call and the paths. Those differ at each attempt, and would make one problem
 * look like many.
 */
export function causeOf(error: unknown): string {
  return oneLine(errorText(error)).replace(/^(E[A-Z]+: [^,]+), .*/, "$1");
}

export function formatDuration(ms: number): string {
  const seconds = Math.max(0, Math.floor(ms / 1000));
  if (seconds < 60) return `${seconds} s`;
  const minutes = Math.floor(seconds / 60);
  return minutes < 60 ? `${minutes} min ${seconds % 60} s` : `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

/** Returns the time that has passed since a moment, such as `40 s` or `2 min`. */
export function formatSince(since: number): string {
  return formatAge(since).replace(/\D/, " $&").replace("m", "min");
}

export function formatAgo(since: number): string {
  return Date.now() - since < 60_000 ? "just now" : `${formatSince(since)} ago`;
}

/**
 * Returns the time that a date stands for. A date with no zone is local, although JavaScript would read a bare day as UTC.
 */
export function dateOf(text: string): number | undefined {
  const [day] = /^\d{4}-\d\d-\d\d/.exec(text) ?? [];
  // JavaScript would also take 31 February, and turn it into a day of March.
  if (!day || !new Date(day).toJSON()?.startsWith(day)) return undefined;
  const time = Date.parse(text === day ? `${day}T00:00` : text);
  return Number.isNaN(time) ? undefined : time;
}

export function describeSpent({ ms, tokens, cost }: { ms: number; tokens?: number; cost: number }): string {
  const count = tokens && tokens >= 1000 ? `${Number((tokens / 1000).toFixed(tokens < 10_000 ? 1 : 0))}k` : tokens;
  const dollars = cost.toFixed(cost > 0 && cost < 0.01 ? 4 : 2);
  return factLine(formatDuration(ms), count !== undefined && `${count} tokens`, `$${dollars}`);
}

export function groupBy<Item, Key>(items: Item[], keyOf: (item: Item) => Key): Map<Key, [Item, ...Item[]]> {
  const groups = new Map<Key, [Item, ...Item[]]>();
  for (const item of items) {
    const key = keyOf(item);
    const group = groups.get(key);
    if (group) group.push(item);
    else groups.set(key, [item]);
  }
  return groups;
}
