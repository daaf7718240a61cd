// Optional flat front matter. We only read it: the model sees the file as it was written.
import { oneLine } from "./text.ts";

const KEYS = ["id", "from", "reply-to", "in-reply-to", "to", "expects", "priority", "hops", "subject"] as const;

export type Headers = Partial<Record<(typeof KEYS)[number], string>>;

/** Headers must close within this much of a file's start. */
export const HEADER_BYTES = 8192;

const MAX_ID_LENGTH = 255;

const FRONT_MATTER = /^---[ \t]*\n((?:[^\n]*\n)*?)---[ \t]*(?:\n|$)/;

/** Splits cleaned text. The first of a repeated key counts, and keys that are not ours are passed over. */
export function parseMessage(text: string): { headers: Headers; body: string } {
  const [whole = "", lines = ""] = FRONT_MATTER.exec(text.slice(0, HEADER_BYTES)) ?? [];
  const headers: Headers = {};
  for (const line of lines.split("\n")) {
    const [, name = "", value = ""] = /^([\w-]+)[ \t]*:(.*)$/.exec(line) ?? [];
    const key = KEYS.find((known) => known === name.toLowerCase());
    const unquoted = value.trim().replace(/^(["'])(.*)\1$/, "$2");
    if (key && unquoted) headers[key] ??= unquoted;
  }
  return { headers, body: text.slice(whole.length) };
}

export function formatHeaders(headers: Headers): string {
  const lines = KEYS.flatMap((key) => (headers[key] ? [`${key}: ${oneLine(headers[key])}\n`] : []));
  return `---\n${lines.join("")}---\n`;
}

/** What a reply calls the message. */
export function idOf(headers: Headers, fileName: string): string {
  return oneLine(headers.id ?? fileName).slice(0, MAX_ID_LENGTH);
}

export function isUrgent(headers: Headers): boolean {
  return headers.priority?.toLowerCase() === "urgent";
}

export function isQuestion(headers: Headers): boolean {
  return headers.expects?.toLowerCase() === "reply" && headers["reply-to"] !== undefined;
}

export function hopsOf(headers: Headers): number {
  return Math.max(0, Number.parseInt(headers.hops ?? "", 10) || 0);
}
