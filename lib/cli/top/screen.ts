// The screen of `top`: what is on it, and what each key does. This file knows nothing of the terminal, so tests can drive
// it.

import type { Key } from "node:readline";
import { rootOf, threadOf } from "../../ledger/fold.ts";
import { clean, errorText, factLine, oneLine } from "../../message/text.ts";
import type { Outbox } from "../../post/outbox.ts";
import type { Board } from "../../reports/board.ts";
import { paint, textCellOf } from "../table.ts";
import { cut, widthOf, wrapped } from "../width.ts";
import { actionsOf, type KeyAction } from "./actions.ts";
import { InputLine } from "./input-line.ts";
import { cellsOf, type Item, isNotice, partsOf } from "./items.ts";
import { Lists } from "./lists.ts";
import { HELP, textOf } from "./pages.ts";
import { Reader } from "./reader.ts";
import type { Frame, Input } from "./terminal.ts";

/** From this width on, the preview stands beside the lists. */
const PREVIEW_FROM = 120;
/** A person needs about this long to notice that the selection has moved. */
const NOTICE_MS = 1000;
const STEPS: Record<string, 1 | -1> = { up: -1, k: -1, down: 1, j: 1 };
const PAGES: Record<string, number> = { pageup: -1, pagedown: 1, space: 1, home: -Infinity, end: Infinity };

/** Returns a text that changes with a thread's states. A message can be long, so a thread's page is read again only then. */
function versionOf(item: Item): string {
  return item.kind === "traffic" ? `${threadOf(rootOf(item.mail)).map(({ state }) => state)}` : "";
}

export class Screen {
  /** What the last action said, or a problem that the user should know of. */
  status = "";
  hasQuit = false;
  readonly #person: Outbox;
  readonly #board: Board;
  readonly #lists: Lists;
  readonly #edit: (text: string) => Promise<string>;
  /** The page that is open. Keys act on the page's own row, wherever the selection is by then. */
  #page?: { item?: Item; version?: string; reader: Reader };
  #preview?: { item: Item; reader: Reader };
  /** The input line that is open. If there is no action, the user is typing a filter. */
  #typing?: { action?: KeyAction; line: InputLine };
  #confirming?: KeyAction;
  /** Until a key is pressed, the selection is on the first row, so that what comes for the person is ready to answer. */
  #followsFirst = true;
  /** The End key has been pressed, and older mail is being read. */
  #goesToEnd = false;
  #blockers = new Set<string>();
  #moved?: { from: Item; at: number };

  /** `edit` opens a text in the user's editor. */
  constructor(person: Outbox, board: Board, edit: (text: string) => Promise<string>) {
    this.#person = person;
    this.#board = board;
    this.#edit = edit;
    this.#lists = new Lists(person.home, partsOf(board));
    this.showBoard();
  }

  /** Takes in what the board has read. */
  showBoard(): void {
    const lists = this.#lists;
    const from = lists.selected;
    lists.hasOlder = this.#board.traffic.hasOlder;
    const parts = partsOf(this.#board);
    lists.show(parts);
    if (this.#goesToEnd) lists.page(Infinity);
    this.#goesToEnd = false;
    this.#followsFirst &&= from?.kind !== "mail" && from?.kind !== "held";
    if (this.#followsFirst) lists.selectFirst();
    if (from && this.#followsFirst && lists.selected?.id !== from.id) this.#moved = { from, at: this.#now() };
    this.#announce(parts[0].items.filter((item) => !isNotice(item)));
    this.#refreshPage(parts.flatMap(({ items }) => items));
  }

  /** Names what has just come to block an agent, if a page, a filter or scrolling may keep it out of view. */
  #announce(blockers: Item[]): void {
    const news = blockers.find(({ id }) => !this.#blockers.has(id));
    this.#blockers = new Set(blockers.map(({ id }) => id));
    if (!news || !(this.#page || this.#lists.filter || this.#lists.isScrolled)) return;
    const [who, , what] = cellsOf(this.#person.home, news).map((cell) => textCellOf(cell).text);
    this.status = `New for you: ${factLine(who, what)}`;
  }

  #refreshPage(items: Item[]): void {
    const page = this.#page;
    if (!page?.item) return;
    const item = items.find(({ id }) => id === page.item?.id);
    if (item && ("peer" in item || page.version !== versionOf(item))) this.#open(item, page.reader);
    if (item) return;
    page.item = undefined;
    this.status = "This is no longer on the list.";
  }

  /** Resolves to whether the board must be read again, as after a key that has changed some mail. */
  async press(input: Input): Promise<boolean> {
    this.#followsFirst = false;
    this.#goesToEnd = false;
    if ("paste" in input) {
      this.#typing?.line.insert(input.paste);
      if (this.#typing && !this.#typing.action) this.#lists.filterBy(this.#typing.line.text);
      return false;
    }
    const { character, key } = input;
    const confirming = this.#confirming;
    this.#confirming = undefined;
    this.status = "";
    if (key.ctrl && key.name === "c") this.hasQuit = true;
    else if (confirming) return character === "y" && this.#run(confirming, "");
    else if (this.#typing) return this.#type(this.#typing, character, key);
    else if (!key.ctrl && (!key.meta || key.name === "escape")) return this.#command(character, key);
    return false;
  }

  frame(width: number, height: number): Frame {
    const half = Math.max(1, Math.floor(height / 2));
    const input = this.#typing?.line.draw(Math.max(2, width - 2), half);
    const confirmation = this.#confirming?.confirmation;
    const said = oneLine(confirmation ? `${confirmation} Go on? y/n` : this.status);
    const status = [...wrapped(said, Math.max(2, width - 2))].slice(0, input ? 2 : half);
    const foot = [...status.map((line) => paint(line, "yellow")), ...(input?.lines ?? []), this.#hints(width - 2)];
    const rows = Math.max(0, height - foot.length);
    const body = this.#page?.reader.lines(width, rows) ?? this.#listsWithPreview(width, rows);
    const lines = [...Array.from({ length: rows }, (_, row) => body[row] ?? ""), ...foot.map((line) => ` ${line}`)];
    const cursor = input && { row: height - 1 - input.lines.length + input.row, column: input.column + 1 };
    return { lines: lines.slice(-height), cursor };
  }

  #now(): number {
    return this.#person.home.clock.now();
  }

  #actions(item = this.#page ? this.#page.item : this.#lists.selected): KeyAction[] {
    return actionsOf(this.#person, item, this.#page ? [] : this.#lists.forYou);
  }

  #read(item: Item, isPreview: boolean): string {
    try {
      return clean(textOf(this.#person.home, item, isPreview));
    } catch (error) {
      return errorText(error);
    }
  }

  #open(item: Item, before?: Reader): void {
    const title = "peer" in item ? "Session" : item.kind === "traffic" ? "Thread" : "For you";
    this.#page = { item, version: versionOf(item), reader: new Reader(title, this.#read(item, false), before) };
  }

  #command(character: string | undefined, { name = "", shift }: Key): Promise<boolean> | boolean {
    const lists = this.#lists;
    const page = this.#page;
    const hasKey = ({ key }: KeyAction): boolean => key === character;
    const action = this.#actions().find(hasKey);
    const { from, at = 0 } = this.#moved ?? {};
    const step = STEPS[name];
    const pages = PAGES[name];
    if (step || pages) return this.#move(step, pages);
    if (character === "?") this.#page = { reader: new Reader("Keys", HELP) };
    else if (page && (name === "q" || name === "escape")) this.#page = undefined;
    else if (name === "q") this.hasQuit = true;
    else if (name === "escape") lists.filterBy("");
    else if (!page && name === "tab") lists.nextList(shift ? -1 : 1);
    else if (!page && character === "/") return this.#startFilter();
    else if (!page && name === "return" && lists.selected) this.#open(lists.selected);
    else if (action && from && this.#now() - at < NOTICE_MS && this.#actions(from).some(hasKey))
      this.status = "The selection has just moved, so nothing was done. Look again.";
    else if (action?.prompt) this.#typing = { action, line: new InputLine(action.prompt) };
    else if (action?.confirmation) this.#confirming = action;
    else if (action) return this.#run(action, "");
    this.#moved = undefined;
    return false;
  }

  /** Moves the selection or scrolls the page. Returns whether the selection has come so far down that older mail was read. */
  #move(step: 1 | -1 | undefined, pages = 0): boolean {
    const target = this.#page?.reader ?? this.#lists;
    if (step) target.step(step);
    else target.page(pages);
    this.#moved = undefined;
    if (this.#page || !this.#lists.isNearOldest || !this.#lists.hasOlder) return false;
    this.#board.traffic.reachBack();
    this.#goesToEnd = pages === Infinity;
    return true;
  }

  #startFilter(): boolean {
    this.#typing = { line: new InputLine("Filter", this.#lists.filter) };
    this.#board.traffic.reachBack("once");
    return true;
  }

  async #type(
    { action, line }: { action?: KeyAction; line: InputLine },
    character: string | undefined,
    key: Key,
  ): Promise<boolean> {
    const isEnter = key.name === "return" && !key.meta;
    if (isEnter && action) return this.#run(action, line.text);
    if (isEnter || key.name === "escape") this.#typing = undefined;
    else if (key.ctrl && key.name === "g") await this.#editText(line);
    else line.press(character, key);
    if (!action) this.#lists.filterBy(key.name === "escape" ? "" : line.text);
    return false;
  }

  async #editText(line: InputLine): Promise<void> {
    try {
      line.replace(await this.#edit(line.text));
    } catch (error) {
      this.status = errorText(error);
    }
  }

  /** Runs a key's action. After an error, the input line stays open with what was typed. */
  async #run(action: KeyAction, text: string): Promise<boolean> {
    try {
      this.status = await action.run(text);
      this.#typing = undefined;
      this.#page = undefined;
    } catch (error) {
      this.status = errorText(error);
    }
    return true;
  }

  #listsWithPreview(width: number, height: number): string[] {
    if (width < PREVIEW_FROM) return this.#lists.lines(width, height);
    const left = Math.floor(width * 0.55);
    const lists = this.#lists.lines(left, height);
    const item = this.#lists.selected;
    if (item !== this.#preview?.item)
      this.#preview = item && { item, reader: new Reader("Preview", this.#read(item, true)) };
    const preview = this.#preview?.reader.lines(width - left - 1, height) ?? [];
    const rule = `\x1b[${left + 1}G${paint("│", "dim")}`;
    return Array.from({ length: height }, (_, row) => (lists[row] ?? "") + rule + (preview[row] ?? ""));
  }

  /** Returns the line that lists the keys which work now. Hints in the middle are dropped if the line is too short. */
  #hints(width: number): string {
    const own = this.#actions().map(({ key, label }) => `${key} ${label}`);
    const filter = this.#lists.filter ? `esc clear "${cut(oneLine(this.#lists.filter), 20)}"` : "/ filter";
    const general = this.#page ? ["↑↓ scroll", "esc back"] : [filter, "⏎ read", "tab next part", "? help", "q quit"];
    const typing = this.#typing?.action
      ? ["⏎ send", "^J new line", "^G editor", "esc cancel"]
      : ["⏎ keep", "esc clear"];
    const hints = this.#confirming ? ["y yes", "any other key no"] : this.#typing ? typing : [...own, ...general];
    while (hints.length > 2 && widthOf(hints.join("  ")) > width) hints.splice(-3, 1);
    return paint(cut(hints.join("  "), width), "dim");
  }
}
