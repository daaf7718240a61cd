// The three lists of `top`: which row is selected, how the height is shared out, and how far each list has scrolled.

import type { Home } from "../../ledger/home.ts";
import { searchable } from "../../message/text.ts";
import { paint, Table, textCellOf } from "../table.ts";
import { cut, widthOf } from "../width.ts";
import { cellsOf, countOf, type Item, isNotice, type Part } from "./items.ts";

const MARGIN = 3;

class List {
  part: Part;
  /** The rows that pass the filter. */
  items: Item[] = [];
  /** The index of the selected row. The index is kept while another list has the selection, and when the row has gone. */
  index = 0;
  top = 0;
  height = 1;
  readonly table = new Table();

  constructor(part: Part) {
    this.part = part;
  }
}

/** Returns a title line, which shows at its right how many rows are out of view above and below. */
export function titleLine(title: string, above: number, below: number | string, width: number): string {
  const hidden = [above > 0 && `↑ ${above} more`, !!below && `↓ ${below} more`].filter(Boolean).join("  ");
  const shown = cut(title, width - widthOf(hidden) - 3);
  const gap = " ".repeat(Math.max(1, width - widthOf(shown + hidden) - 2));
  return ` ${paint(shown, "bold")}${hidden && gap + paint(hidden, "dim")}`;
}

export class Lists {
  /**
   * The selected row. When that row goes, no other takes its place, since a key must act only on a row that the person saw.
   */
  selected?: Item;
  /** Whether the ledger has older mail than the last list shows. */
  hasOlder = false;
  #filter = "";
  readonly #home: Home;
  readonly #lists: [List, List, List];
  #focused: List;

  constructor(home: Home, [forYou, sessions, traffic]: [Part, Part, Part]) {
    this.#home = home;
    this.#lists = [new List(forYou), new List(sessions), new List(traffic)];
    this.#focused = this.#lists[0];
    this.#apply();
  }

  get forYou(): Item[] {
    return this.#lists[0].items;
  }

  get filter(): string {
    return this.#filter;
  }

  /** Whether the selection is within a page of the oldest mail that has been read from the ledger, or none is listed. */
  get isNearOldest(): boolean {
    const { items, index, height } = this.#lists[2];
    return items.length === 0 || (this.#focused === this.#lists[2] && index + height >= items.length - 1);
  }

  /** Whether the first list has been scrolled away from its start. */
  get isScrolled(): boolean {
    return this.#lists[0].top > 0;
  }

  show(parts: Part[]): void {
    for (const [index, list] of this.#lists.entries()) list.part = parts[index] ?? list.part;
    this.#apply();
  }

  filterBy(text: string): void {
    this.#filter = text;
    this.#apply();
    if (!this.selected) this.selectFirst();
  }

  selectFirst(): void {
    this.#select(this.#lists.find(({ items }) => items.length > 0) ?? this.#lists[0], 0);
  }

  /** Moves by one row, and on into the next list. After the selected row has gone, this selects the one in its place. */
  step(direction: 1 | -1): void {
    const list = this.#focused;
    const index = list.index + (this.selected ? direction : 0);
    const others = this.#lists.filter(
      ({ items }, at) => items.length > 0 && (at - this.#lists.indexOf(list)) * direction > 0,
    );
    const next = others.at(direction > 0 ? 0 : -1);
    if (!list.items[index] && next && (this.selected || list.items.length === 0))
      this.#select(next, direction > 0 ? 0 : Infinity);
    else if (list.items.length > 0) this.#select(list, index);
    else this.selectFirst();
  }

  /** Moves by this many pages within the list. */
  page(count: number): void {
    const list = this.#focused;
    if (list.items.length === 0) this.selectFirst();
    else this.#select(list, list.index + count * list.height);
  }

  nextList(direction: 1 | -1): void {
    const others = this.#lists.filter((list) => list.items.length > 0 || list === this.#focused);
    const list = others.at((others.indexOf(this.#focused) + direction) % others.length) ?? this.#focused;
    this.#select(list, list.index);
  }

  lines(width: number, height: number): string[] {
    // A screen too low for three titles and their rows has only the list with the selection.
    const lists = height < 2 * this.#lists.length ? [this.#focused] : this.#lists;
    this.#shareOut(lists, height - lists.length);
    const spare = height - lists.reduce((sum, list) => sum + list.height + 1, 0);
    const gap = spare >= lists.length - 1 ? [""] : [];
    return lists.flatMap((list, index) => [...(index > 0 ? gap : []), ...this.#linesOf(list, width)]);
  }

  #select(list: List, index: number): void {
    // What blocks an agent is at the top of the first list, so that list never stays scrolled away from it.
    if (list !== this.#lists[0]) Object.assign(this.#lists[0], { index: 0, top: 0 });
    this.#focused = list;
    list.index = Math.max(0, Math.min(index, list.items.length - 1));
    this.selected = list.items[list.index];
  }

  #apply(): void {
    const wanted = searchable(this.#filter.trim());
    const textOf = (item: Item): string =>
      cellsOf(this.#home, item)
        .map((cell) => textCellOf(cell).text)
        .join(" ");
    for (const list of this.#lists)
      list.items = wanted
        ? list.part.items.filter((item) => searchable(textOf(item)).includes(wanted))
        : list.part.items;
    const list = this.#focused;
    const index = list.items.findIndex(({ id }) => id === this.selected?.id);
    this.selected = list.items[index];
    // A list that has been scrolled stays on the same rows while new ones come in above them.
    if (index >= 0 && list.top > 0) list.top += index - list.index;
    if (index >= 0) list.index = index;
  }

  /**
   * Shares the rows out among the lists. The items that block an agent get their rows first, up to half of all rows. Then
   * the lists take one row each in turn, except that the list of sessions takes two.
   */
  #shareOut(lists: List[], rows: number): void {
    const [forYou, sessions] = this.#lists;
    const blockers = forYou.items.filter((item) => !isNotice(item)).length;
    for (const list of lists) list.height = list === forYou ? Math.max(1, Math.min(blockers, Math.floor(rows / 2))) : 1;
    let left = rows - lists.reduce((sum, { height }) => sum + height, 0);
    const turns = lists.flatMap((list) => (list === sessions ? [list, list] : list));
    const wantsMore = (list: List): boolean => left > 0 && list.height < list.items.length;
    while (turns.some(wantsMore)) {
      for (const list of turns) {
        if (!wantsMore(list)) continue;
        list.height++;
        left--;
      }
    }
  }

  #linesOf(list: List, width: number): string[] {
    const { part, items, height, index } = list;
    const lowest = list === this.#focused ? Math.min(Math.max(list.top, index - height + 1), index) : list.top;
    list.top = Math.max(0, Math.min(lowest, items.length - height));
    const shown = items.slice(list.top, list.top + height);
    const hasOlder = this.hasOlder && list === this.#lists[2];
    const below = items.length - list.top - shown.length;
    const count = countOf(part.items, hasOlder, this.#home.clock.date());
    const title = `${part.title} ${count}${items === part.items ? "" : ` · ${items.length} shown`}`;
    const cells = shown.map((item) => cellsOf(this.#home, item));
    const rows = list.table.fit(cells, width - MARGIN - 1, MARGIN);
    const empty =
      items === part.items ? part.empty : `Nothing here fits the filter.${hasOlder ? " End looks further back." : ""}`;
    return [
      titleLine(title, list.top, hasOlder ? `${below}+` : below, width),
      ...rows.map((row, at) => ` ${shown[at] === this.selected ? paint("▸", "bold") : " "} ${row}`),
      ...(items.length === 0 ? [`   ${paint(cut(empty, width - MARGIN), "dim")}`] : []),
    ];
  }
}
