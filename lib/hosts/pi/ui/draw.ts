// Draws a delivery. Each message has a banner, and its body stands behind a vertical rule, so that no line of a body can
// pass for a banner.
import { getMarkdownTheme, keyText, type Theme } from "@earendil-works/pi-coding-agent";
import { Markdown, truncateToWidth, visibleWidth, wrapTextWithAnsi } from "@earendil-works/pi-tui";
import { clean, clip, formatAgo, oneLine, plural } from "../../../message/text.ts";
import { type Card, cardsOf, withGist } from "./cards.ts";

export type Palette = Pick<Theme, "fg" | "bold">;

export interface Canvas {
  width: number;
  palette: Palette;
  isExpanded: boolean;
}

const LOOKS = {
  mail: ["📬", "accent"],
  success: ["✓", "success"],
  failure: ["✗", "error"],
  retry: ["↻", "muted"],
} as const;
const PREVIEW_LINES = 6;
const PREVIEW_LINE_LENGTH = 240;
const RULE = "│ ";
const SEPARATOR = " · ";

/**
 * Cuts uncoloured text to a width. pi's own function ends the text with a colour reset, which would end the background
 * too.
 */
export function cutTo(text: string, width: number): string {
  return clean(truncateToWidth(oneLine(text), Math.max(1, width), "…"));
}

function roomForSubject({ kind, who, at }: Card, width: number): number {
  const others = [who && cutTo(who, width / 2), at && formatAgo(at)].filter(Boolean);
  return width - visibleWidth(`${LOOKS[kind][0]} ${others.map((fact) => fact + SEPARATOR).join("")}`);
}

function banner(card: Card, { width, palette }: Canvas): string {
  const { kind, who, what, at } = card;
  const [mark, color] = LOOKS[kind];
  const facts = [
    who && palette.bold(palette.fg(color, cutTo(who, width / 2))),
    what && palette.fg("text", cutTo(what, roomForSubject(card, width))),
    at && palette.fg("muted", formatAgo(at)),
  ];
  return `${palette.fg(color, mark)} ${facts.filter(Boolean).join(palette.fg("muted", SEPARATOR))}`;
}

function lettersOf(text: string): string {
  return (text.match(/[\p{L}\p{N}]/gu) ?? []).sort().join("");
}

/**
 * Renders Markdown. Returns undefined if rendering would hide text that the model has read, such as a comment or a link's
 * address.
 */
function rendered(text: string, { width, palette }: Canvas): string[] | undefined {
  const style = { color: (words: string): string => palette.fg("text", words) };
  const options = { preserveOrderedListMarkers: true, preserveBackslashEscapes: true, renderLatex: false };
  const letters = lettersOf(text);
  for (const source of new Set([text, text.replaceAll("](", "] (")])) {
    const lines = new Markdown(source, 0, 0, getMarkdownTheme(), style, options).render(width);
    if (lettersOf(clean(lines.join("\n"))) === letters) return lines.map((line) => line.trimEnd());
  }
  return undefined;
}

function literal(text: string, color: "text" | "muted", { width, palette }: Canvas): string[] {
  return wrapTextWithAnsi(text.replaceAll("\t", "   "), width).map((line) => palette.fg(color, line));
}

function bodyLines({ body, isLiteral, details, hasMore }: Card, canvas: Canvas): string[] {
  const trimmed = clean(body)
    .replace(/^\s*\n/, "")
    .trimEnd();
  const all = trimmed ? trimmed.split("\n") : [];
  const shown = canvas.isExpanded ? all : all.slice(0, PREVIEW_LINES).map((line) => clip(line, PREVIEW_LINE_LENGTH));
  // If the preview ends just after an opening fence, we drop that fence, since the block of code would look empty.
  const fences = shown.filter((line) => line.startsWith("```"));
  if (shown.length < all.length && fences.length % 2 === 1 && shown.at(-1)?.startsWith("```")) shown.pop();
  const text = shown.join("\n");
  const lines = text ? (!isLiteral && rendered(text, canvas)) || literal(text, "text", canvas) : [];
  const cut = all.filter((line, index) => line !== shown[index]).length;
  const hidden = cut > 0 ? plural(cut, "more line") : hasMore && "headers";
  const note = canvas.isExpanded
    ? clean(details.filter(Boolean).join("\n"))
    : hidden && `… ${hidden} (${keyText("app.tools.expand")})`;
  const notes = note ? literal(note, "muted", canvas) : [];
  return canvas.isExpanded ? [...notes, ...lines] : [...lines, ...notes];
}

/** Returns the lines that show a delivery, or no lines if the text is not a delivery. */
export function drawMail(delivery: string, storedAt: number, canvas: Canvas): string[] {
  const { width, palette } = canvas;
  const fits = (card: Card): boolean => visibleWidth(card.what ?? "") <= roomForSubject(card, width);
  return cardsOf(delivery, storedAt).flatMap((whole, index) => {
    const card = withGist(whole, fits);
    const rule = palette.fg(card.kind === "failure" ? "error" : "mdQuoteBorder", RULE);
    // A subject that the banner has cut is whole in the expanded view.
    const details = fits(card) || whole.wantsGist ? card.details : [card.what ?? "", ...card.details];
    const body = bodyLines({ ...card, details }, { ...canvas, width: Math.max(1, width - RULE.length) });
    return [...(index > 0 ? [""] : []), banner(card, canvas), ...body.map((line) => rule + line)];
  });
}
