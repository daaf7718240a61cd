// The helpers for dialogs and arguments that our slash commands share.
import type { ExtensionUIContext } from "@earendil-works/pi-coding-agent";
import { truncateToWidth } from "@earendil-works/pi-tui";
import { clean } from "../../../message/text.ts";

/** The columns that the arrow and the margins of pi's selector take up. */
const MARGIN_COLUMNS = 5;

/**
 * Lets the user choose an item. pi's selector returns the chosen text, so we number the labels to keep equal ones apart.
 * Each label is cut to one line.
 */
export async function choose<Item>(
  ui: ExtensionUIContext,
  title: string,
  items: Item[],
  label: (item: Item) => string,
): Promise<Item | undefined> {
  const columns = (process.stdout.columns ?? 200) - MARGIN_COLUMNS;
  const options = items.map((item, index) => clean(truncateToWidth(`${index + 1}. ${label(item)}`, columns, "…")));
  return items[options.indexOf((await ui.select(title, options)) ?? "")];
}

/** Splits off the first word, which may be in double quotes. */
export function firstWord(text: string): [word: string, rest: string] {
  const [, quoted, bare = "", rest = ""] = /^(?:"([^"]*)"|(\S*))\s*(.*)$/s.exec(text.trim()) ?? [];
  return [quoted ?? bare, rest];
}

/** Quotes a text if `firstWord` would otherwise split it. */
export function asWord(text: string): string {
  return /\s/.test(text) ? `"${text}"` : text;
}
