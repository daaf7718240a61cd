// `top` in a terminal: one screen that keeps itself up to date, and its keys.

import { constants } from "node:os";
import { emitKeypressEvents, type Key } from "node:readline";
import { clean, errorText, oneLine } from "../../message/text.ts";
import { cut, paint, widthOf } from "../table.ts";
import { linesOf, wrapped } from "./draw.ts";
import type { KeyAction } from "./keys.ts";
import { actionsOf, textOf } from "./keys.ts";
import type { Item, Snapshots } from "./snapshot.ts";

const TICK_MS = 1000;
/** For what no file shows, such as a change of branch, a suspended process or mail that has become due. */
const STALE_MS = 30_000;
/** The other screen, no cursor, no wrapping, and marks around a paste. */
const ENTER = "\x1b[?1049h\x1b[?25l\x1b[?7l\x1b[?2004h";
const LEAVE = "\x1b[?2004l\x1b[?7h\x1b[?25h\x1b[?1049l";
const STEPS: Record<string, number> = { up: -1, k: -1, down: 1, j: 1, pageup: -10, pagedown: 10, space: 10 };

function idOf(item: Item | undefined): string | undefined {
  if (item?.kind === "mail") return item.mail.path;
  if (item?.kind === "held") {
    const { name, file, reason } = item.row;
    return `${item.project} ${name} ${file?.stats.inode} ${reason?.code}`;
  }
  return item?.kind === "session"
    ? `${item.peer.id} ${item.peer.owner.pid}`
    : item && `${item.entry.at} ${item.entry.id}`;
}

class Screen {
  readonly #snapshots: Snapshots;
  #items: Item[] = [];
  #selected?: Item;
  #version = "";
  #takenAt = 0;
  #shown = "";
  #status = "";
  #reading?: { text: string; top: number };
  #typing?: { action: KeyAction; text: string };
  #isPasting = false;
  /** The selection is whatever comes first, until a key is pressed or that is something which waits for the user. */
  #followsFirst = true;
  /** Where the selected row was last, so that an arrow key goes on from there once that row has gone. */
  #index = 0;

  constructor(snapshots: Snapshots) {
    this.#snapshots = snapshots;
  }

  async refresh(isForced = false): Promise<void> {
    const version = this.#snapshots.version();
    if (isForced || version !== this.#version || Math.abs(Date.now() - this.#takenAt) > STALE_MS) {
      [this.#version, this.#takenAt] = [version, Date.now()];
      this.#items = await this.#snapshots.take();
      if (!this.#reading) this.#keepSelection();
    }
    this.draw();
  }

  /** A key must act only on the row that the user saw selected. So when that row goes, no other takes its place. */
  #keepSelection(): void {
    const selected = this.#selected;
    if (selected) this.#followsFirst &&= selected.kind !== "mail" && selected.kind !== "held";
    this.#selected = this.#followsFirst ? this.#items[0] : this.#items.find((item) => idOf(item) === idOf(selected));
    if (this.#selected) this.#index = this.#items.indexOf(this.#selected);
  }

  draw(isAnew = false): void {
    const { columns: width = 80, rows = 24 } = process.stdout;
    const foot = this.#foot(width).slice(-Math.max(1, Math.floor(rows / 2)));
    const height = Math.max(1, rows - foot.length - 1);
    const body = this.#reading ? this.#page(this.#reading, width, height) : this.#list(width, height);
    const lines = [...body, ...Array(height - body.length + 1).fill(""), ...foot].slice(-rows);
    const frame = `\x1b[H${lines.map((line) => `\x1b[K${line}`).join("\r\n")}`;
    if (isAnew || frame !== this.#shown) process.stdout.write(frame);
    this.#shown = frame;
  }

  /** Resolves to false when the user has quit. */
  async press(character: string | undefined, { name = "", ctrl }: Key): Promise<boolean> {
    this.#followsFirst = false;
    if (name === "paste-start" || name === "paste-end") this.#isPasting = name === "paste-start";
    else if (ctrl && name === "c") return false;
    else if (this.#typing) await this.#type(this.#typing, character, name, ctrl);
    else if (this.#isPasting) return true;
    else if (name === "q" || name === "escape") {
      if (!this.#reading) return name !== "q";
      this.#reading = undefined;
      await this.refresh(true);
    } else await this.#command(name);
    this.draw();
    return true;
  }

  async #command(name: string): Promise<void> {
    const item = this.#selected;
    const step = STEPS[name];
    const action = actionsOf(item, this.#items).find(({ key }) => key === name);
    this.#status = "";
    if (step && this.#reading) this.#reading.top += step;
    else if (step) this.#move(item || Math.abs(step) > 1 ? step : 0);
    else if (name === "return" && item) this.#reading = { text: clean(await textOf(item).catch(errorText)), top: 0 };
    else if (action?.prompt) this.#typing = { action, text: "" };
    else if (action) await this.#run(action, "");
  }

  #move(step: number): void {
    this.#index = Math.max(0, Math.min(this.#index + step, this.#items.length - 1));
    this.#selected = this.#items[this.#index];
  }

  async #type(typing: { action: KeyAction; text: string }, character = "", name = "", ctrl = false): Promise<void> {
    const isEnter = name === "return" || name === "enter";
    if (isEnter && !this.#isPasting) return this.#run(typing.action, typing.text);
    if (name === "escape") this.#typing = undefined;
    else if (name === "backspace") typing.text = typing.text.replace(/.$/su, "");
    else if (ctrl && (name === "u" || name === "w"))
      typing.text = name === "u" ? "" : typing.text.replace(/\S*\s*$/, "");
    else typing.text += isEnter ? "\n" : clean(character);
  }

  /** After an error, what was typed is still there. */
  async #run(action: KeyAction, text: string): Promise<void> {
    try {
      this.#status = await action.run(text);
      this.#typing = this.#reading = undefined;
    } catch (error) {
      this.#status = errorText(error);
    }
    await this.refresh(true);
  }

  #list(width: number, height: number): string[] {
    const lines = linesOf(this.#items, width, this.#selected);
    const first = Math.max(0, lines.findIndex(({ item }) => item && item === this.#selected) - height + 1);
    return lines.slice(first, first + height).map(({ text }) => text);
  }

  #page(reading: { text: string; top: number }, width: number, height: number): string[] {
    const lines = wrapped(reading.text, width - 2);
    reading.top = Math.max(0, Math.min(reading.top, lines.length - height));
    return lines.slice(reading.top, reading.top + height).map((line) => ` ${line}`);
  }

  #foot(width: number): string[] {
    const typing = this.#typing;
    const status = this.#status
      ? wrapped(oneLine(this.#status), width - 2).map((line) => ` ${paint(line, "yellow")}`)
      : [];
    const typed = typing ? wrapped(`${oneLine(typing.action.prompt ?? "")}: ${typing.text}█`, width - 2) : [];
    const own = actionsOf(this.#selected, this.#items).map(({ key, label }) => `${key} ${label}`);
    const general = this.#reading ? ["↑↓ scroll", "esc back"] : ["⏎ read", "↑↓ select", "q quit"];
    const keys = (typing ? ["⏎ send", "esc cancel"] : [...own, ...general]).join("   ");
    return [
      ...status,
      ...typed.map((line) => ` ${line}`),
      ` ${paint(widthOf(keys) < width ? keys : cut(keys, width - 1), "dim")}`,
    ];
  }
}

export async function runScreen(snapshots: Snapshots): Promise<void> {
  const { stdin, stdout } = process;
  const screen = new Screen(snapshots);
  let isRestored = false;
  const restore = (): void => {
    if (!isRestored) stdout.write(LEAVE);
    isRestored = true;
  };
  // Node itself takes the terminal out of raw mode as it exits.
  process.on("exit", restore);
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT"] as const)
    process.on(signal, () => process.exit(128 + constants.signals[signal]));
  stdout.write(ENTER);
  emitKeypressEvents(stdin.setRawMode(true));
  await new Promise<void>((quit, fail) => {
    // One thing at a time, so that keys keep their order.
    let turn: Promise<unknown> = Promise.resolve();
    const inTurn = (task: () => unknown): void => {
      turn = turn.then(task).catch(fail);
    };
    const tick = (): void => inTurn(() => screen.refresh().then(() => setTimeout(tick, TICK_MS).unref()));
    stdin
      .on("keypress", (character, key) => inTurn(async () => (await screen.press(character, key)) || quit()))
      .on("end", quit);
    stdout.on("resize", () => screen.draw(true));
    tick();
  }).finally(() => {
    restore();
    stdin.destroy();
  });
}
