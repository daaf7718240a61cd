// A screen that keeps itself up to date: some lines of text, and a list to choose from.
import {
  DynamicBorder,
  type ExtensionUIContext,
  getSelectListTheme,
  keyHint,
  rawKeyHint,
  type Theme,
} from "@earendil-works/pi-coding-agent";
import { SelectList, Text } from "@earendil-works/pi-tui";

export interface View<Item> {
  /** Already styled, and safe for the terminal. */
  lines: string[];
  rows: { key: string; label: string; item: Item }[];
}

const REFRESH_MS = 1000;
const VISIBLE_ROWS = 10;

/** Resolves to the chosen item, or to undefined on Esc. */
export function liveList<Item>(
  ui: ExtensionUIContext,
  viewOf: (theme: Theme) => Promise<View<Item>>,
): Promise<Item | undefined> {
  return ui.custom<Item | undefined>(async (tui, theme, _keys, done) => {
    let view: View<Item> = { lines: [], rows: [] };
    let list: SelectList | undefined;
    const refresh = async (): Promise<void> => {
      view = await viewOf(theme);
      const selected = list?.getSelectedItem()?.value;
      const { rows } = view;
      list = new SelectList(
        rows.map(({ key, label }) => ({ value: key, label })),
        VISIBLE_ROWS,
        getSelectListTheme(),
      );
      list.setSelectedIndex(
        Math.max(
          0,
          rows.findIndex(({ key }) => key === selected),
        ),
      );
      list.onSelect = ({ value }) => done(rows.find(({ key }) => key === value)?.item);
      list.onCancel = () => done(undefined);
      tui.requestRender();
    };
    await refresh();
    const timer = setInterval(() => refresh().catch(() => done(undefined)), REFRESH_MS).unref();
    const border = new DynamicBorder((text) => theme.fg("border", text));
    return {
      render: (width) => {
        const hasRows = view.rows.length > 0;
        const hints = [
          hasRows && rawKeyHint("↑↓", "select"),
          hasRows && keyHint("tui.select.confirm", "open"),
          keyHint("tui.select.cancel", "close"),
        ];
        return [
          ...border.render(width),
          ...new Text(view.lines.join("\n"), 1, 0).render(width),
          ...(hasRows && list ? list.render(width) : []),
          "",
          ...new Text(hints.filter(Boolean).join("  "), 1, 0).render(width),
          ...border.render(width),
        ];
      },
      handleInput: (data) => {
        list?.handleInput(data);
        tui.requestRender();
      },
      invalidate: () => {},
      dispose: () => clearInterval(timer),
    };
  });
}
