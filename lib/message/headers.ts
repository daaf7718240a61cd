// Reads and writes a message's headers. Headers are optional flat front matter, which we read leniently, as people type it.
// We never rewrite the headers of a file.
import { dateOf, durationOf, editDistance, oneLine } from "./text.ts";

const KEYS = [
  "id",
  "from",
  "sender",
  "reply-to",
  "origin",
  "in-reply-to",
  "about",
  "to",
  "not-for",
  "expects",
  "priority",
  "key",
  "batch",
  "not-before",
  "expires",
  "outcome",
  "interim",
  "continues",
  "unapproved",
  "worked",
  "hops",
  "subject",
] as const;

type Key = (typeof KEYS)[number];

export type Headers = Partial<Record<Key, string>>;

export interface ParsedHeaders {
  headers: Headers;
  body: string;
  problem?: string;
  isMisaddressed?: boolean;
  probablyTo?: string;
}

/** The front matter must end within this many bytes of a file's start. */
export const HEADER_BYTES = 8192;

/** The line that opens or closes front matter. A long dash counts too, because editors turn three hyphens into one. */
const FENCE = String.raw`[ \t]*(?:-{3,}|[—–]-?)[ \t]*`;
const FRONT_MATTER = new RegExp(String.raw`^(?:[ \t]*\n)*${FENCE}\n((?:[^\n]*\n)*?)(?:${FENCE}|\.\.\.)(?:\n|$)`);
/** Up to three lines of text, such as a title, that a writer may have put above the front matter. */
const TITLE = new RegExp(String.raw`^(?:\s*(?!\s|${FENCE}\n)[^\n]*\n){1,3}`);
const FIELD = /^([ \t]*)["']?([a-z][\w -]*?)["']?[ \t]*[:：=](.*)$/i;
/** A fence that is short, shares its line or is never closed, and the field after it. A shell may have left `\n` as it is. */
const BROKEN_FENCE = /^\s*(?:-e )?(?:[-+=—–]{2,})(?:\s|\\n)*([a-z][\w-]*[ \t]*[:=].*?)(?:\n\n|$)/is;

/** For each header with fixed values, the words that people use for each value. */
const VALUES: Partial<Record<Key, Record<string, RegExp>>> = {
  priority: {
    urgent: /^(urgent|high|highest|critical|immediate|important|asap)\b/i,
    low: /^(low|lowest)\b/i,
    normal: /^(normal|medium|default)\b/i,
  },
  expects: { reply: /^(an? )?(reply|answer|response|yes|true)\b/i, nothing: /^(nothing|none|no|false)\b/i },
  batch: { alone: /^alone\b/i },
};

/** Words that mean one of our headers, and are too far from it to pass for a typo. */
const NEAR_MISSES: Record<string, Key> = {
  too: "to",
  ot: "to",
  for: "to",
  recipient: "to",
  sendto: "to",
  form: "from",
  urgent: "priority",
  prio: "priority",
  reply: "reply-to",
  alone: "batch",
};

const lettersOf = (word: string): string => word.toLowerCase().replace(/[^a-z0-9]/g, "");

const KEYS_BY_LETTERS = new Map(KEYS.map((key) => [lettersOf(key), key]));

function keyNear(word: string): Key | undefined {
  const letters = lettersOf(word);
  if (Object.hasOwn(NEAR_MISSES, letters)) return NEAR_MISSES[letters];
  // Only long keys are matched by a typo, because a short key is one slip away from too many ordinary words.
  return KEYS.find((key) => key.length > 6 && editDistance(lettersOf(key), letters) === 1);
}

/** Removes quotes, but only if they enclose the whole value. So `"a" or "b"` stays as it is. */
function unquote(value: string): string {
  const [, single, double, curly] = /^(?:'((?:[^']|'')*)'|"((?:\\"|[^"])*)"|[“‘]([^“”‘’]*)[”’])$/.exec(value) ?? [];
  return single?.replaceAll("''", "'") ?? double?.replaceAll('\\"', '"') ?? curly ?? value;
}

/**
 * Returns the top-level fields of front matter. Lines that are indented under another field belong to it, and are left out.
 */
function fieldsIn(lines: string): [word: string, value: string][] {
  const fields: [string, string][] = [];
  let parentIndent = Infinity;
  for (const line of lines.split("\n")) {
    const [, indent = "", word, value = ""] = FIELD.exec(line) ?? [];
    if (!word || indent.length > parentIndent) continue;
    parentIndent = /^\s*([|>][+-]?)?\s*$/.test(value) ? indent.length : Infinity;
    fields.push([word, value.trim()]);
  }
  return fields;
}

/** Returns the time that a header names. The value is either a date, or a duration that counts from `writtenAt`. */
export function timeOf(value: string | undefined, writtenAt: number): number | undefined {
  const afterMs = durationOf(value ?? "");
  return afterMs === undefined ? dateOf(value ?? "") : writtenAt + afterMs;
}

/** The value as we use it, or undefined if it has no meaning. */
function meaningOf(key: Key, written: string): string | undefined {
  if (key === "to") {
    const name = written.replace(/^\[(.*)\]$/, "$1").trim();
    return unquote(name) === name && /[,;]/.test(name) ? undefined : unquote(name) || undefined;
  }
  const value = unquote(written);
  if (key === "not-before" || key === "expires") return timeOf(value, 0) === undefined ? undefined : value;
  if (key === "hops") return /^-?\d/.test(value) ? value : undefined;
  const values = VALUES[key];
  return values ? Object.keys(values).find((meaning) => values[meaning]?.test(value)) : value;
}

function expectedOf(key: Key): string {
  if (key === "to") return "one name";
  if (key === "not-before" || key === "expires") return "a date such as 2026-12-24T09:00, or a time such as 10m";
  return key === "hops" ? "a number" : Object.keys(VALUES[key] ?? {}).join(" or ");
}

function readFields(lines: string): Omit<ParsedHeaders, "body"> {
  const read: Omit<ParsedHeaders, "body"> = { headers: {} };
  const { headers } = read;
  const complain = (about: Key, problem: string): void => {
    if ((about === "to" || about === "not-before") && !headers[about])
      Object.assign(read, { problem, isMisaddressed: true });
    read.problem ??= problem;
  };
  for (const [word, written] of fieldsIn(lines)) {
    const key = KEYS_BY_LETTERS.get(lettersOf(word));
    const near = key ? undefined : keyNear(word);
    if (near) complain(near, `"${word}" is not a header; write "${near}"`);
    if (!key || (written === "" && key !== "to")) continue;
    const value = meaningOf(key, written);
    if (value === undefined) complain(key, `the header "${key}" takes ${expectedOf(key)}`);
    else if (value !== "") headers[key] ??= value;
    if (value && headers[key] !== value) complain(key, `the header "${key}" is repeated, and only the first counts`);
  }
  if (headers.expects === "reply" && !headers["reply-to"]) {
    complain("expects", '"expects: reply" needs a "reply-to" header that says where the reply goes');
  }
  return read;
}

/**
 * Looks for signs that the writer of a text with no front matter meant to give headers, and returns the problem to report.
 */
function attemptIn(start: string): Omit<ParsedHeaders, "headers" | "body"> {
  const problem = 'its headers are not read, because they must stand between two lines of "---"';
  const belowTitle = readFields(FRONT_MATTER.exec(start.replace(TITLE, ""))?.[1] ?? "").headers;
  if (belowTitle.to || belowTitle.priority || belowTitle.expects || belowTitle.batch)
    return { problem: "its headers are not read, because text stands above them", isMisaddressed: !!belowTitle.to };
  const fenced = BROKEN_FENCE.exec(start)?.[1]?.replaceAll("\\n", "\n");
  const lines = fenced ?? /^\s*((?:[a-z][\w-]*:.*(?:\n|$))+)/i.exec(start)?.[1] ?? "";
  const { to, priority, expects, batch } = readFields(lines).headers;
  if (!(to || priority || expects || batch)) return {};
  return fenced ? { problem, isMisaddressed: to !== undefined } : { problem, probablyTo: to };
}

/** Splits a cleaned text into its headers and its body. Keys that are not ours are passed over. */
export function parseHeaders(text: string): ParsedHeaders {
  const start = text.slice(0, HEADER_BYTES);
  const [whole, lines = ""] = FRONT_MATTER.exec(start) ?? [];
  if (whole === undefined) return { headers: {}, body: text, ...attemptIn(start) };
  return { ...readFields(lines), body: text.slice(whole.length) };
}

export function formatHeaders(headers: Headers): string {
  const lines = KEYS.flatMap((key) => {
    const value = headers[key] && oneLine(headers[key]);
    if (!value) return [];
    return `${key}: ${meaningOf(key, value) === value ? value : `'${value.replaceAll("'", "''")}'`}\n`;
  });
  return `---\n${lines.join("")}---\n`;
}
