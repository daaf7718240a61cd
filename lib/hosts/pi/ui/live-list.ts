// A screen that keeps itself up to date: some lines of text, and a list to choose from.
import {
  DynamicBorder,
  type ExtensionUIContext,
  keyHint,
  rawKeyHint,
  type Theme,
} from "@earendil-works/pi-coding-agent";
import { Text, visibleWidth } from "@earendil-works/pi-tui";
import { cutTo } from "./draw.ts";

export interface View<Item> {
  /** The text above the list, which must already be styled and safe for the terminal. */
  lines: string[];
  /** A `note` stands beside its label, or under it where there is no room. */
  rows: { key: string; label: string; note?: string; item: Item }[];
}

const REFRESH_MS = 1000;
const VISIBLE_ROWS = 8;

/**
 * Draws the visible rows. We do not use pi's own list, which has one line for each row and drops descriptions in a narrow
 * terminal.
 */
function drawRows<Item>({ rows }: View<Item>, selected: number, theme: Theme, width: number): string[] {
  const first = Math.max(0, Math.min(selected - VISIBLE_ROWS / 2, rows.length - VISIBLE_ROWS));
  const lines = rows.slice(first, first + VISIBLE_ROWS).flatMap(({ label, note = "" }, index) => {
    const text = cutTo(label, width - 4);
    const line = first + index === selected ? theme.fg("accent", ` → ${text}`) : `   ${text}`;
    if (!note || visibleWidth(`${line}  ${note}`) < width) return `${line}${note && `  ${theme.fg("muted", note)}`}`;
    return [line, ...new Text(theme.fg("muted", note), 5, 0).render(width)];
  });
  return rows.length > VISIBLE_ROWS ? [...lines, theme.fg("muted", `   (${selected + 1}/${rows.length})`)] : lines;
}

/** Resolves to the chosen item, or to undefined on Esc. */
export function liveList<Item>(
  ui: ExtensionUIContext,
  viewOf: (theme: Theme) => Promise<View<Item>>,
): Promise<Item | undefined> {
  return ui.custom<Item | undefined>(async (tui, theme, keys, done) => {
    let view = await viewOf(theme);
    let selected = 0;
    const refresh = async (): Promise<void> => {
      const next = await viewOf(theme);
      const { key } = view.rows[selected] ?? {};
      // If the selected row has gone, none is selected, so that Enter cannot open a row which the user has not chosen.
      selected = next.rows.findIndex((row) => row.key === key);
      view = next;
      tui.requestRender();
    };
    const timer = setInterval(() => refresh().catch(() => done(undefined)), REFRESH_MS).unref();
    const border = new DynamicBorder((text) => theme.fg("border", text));
    const hints = [
      rawKeyHint("↑↓", "select"),
      keyHint("tui.select.confirm", "open"),
      keyHint("tui.select.cancel", "close"),
    ];
    return {
      render: (width) => [
        ...border.render(width),
        ...new Text(view.lines.join("\n"), 1, 0).render(width),
        "",
        ...drawRows(view, selected, theme, width),
        "",
        ...new Text(hints.join("  "), 1, 0).render(width),
        ...border.render(width),
      ],
      handleInput: (data) => {
        const step = Number(keys.matches(data, "tui.select.down")) - Number(keys.matches(data, "tui.select.up"));
        if (step !== 0) selected = selected < 0 ? 0 : (selected + step + view.rows.length) % view.rows.length || 0;
        if (keys.matches(data, "tui.select.confirm") && selected >= 0) done(view.rows[selected]?.item);
        if (keys.matches(data, "tui.select.cancel")) done(undefined);
        tui.requestRender();
      },
      invalidate: () => {},
      dispose: () => clearInterval(timer),
    };
  });
}
