// A text that scrolls, as a page or as the preview. The text is wrapped only as far as the user has scrolled.

import { wrapped } from "../width.ts";
import { titleLine } from "./lists.ts";

/** This many lines beyond the screen are wrapped too, so that the title can count what is out of view in most texts. */
const LOOK_AHEAD = 500;

export class Reader {
  readonly #title: string;
  readonly #text: string;
  #lines: string[] = [];
  #rest?: Iterator<string>;
  #width = 0;
  #height = 1;
  #top: number;

  /** A reader that takes the place of `before` keeps its position. */
  constructor(title: string, text: string, before?: Reader) {
    this.#title = title;
    this.#text = text;
    this.#top = before ? before.#top : 0;
  }

  step(lines: number): void {
    this.#top = Math.max(0, this.#top + lines);
  }

  page(count: number): void {
    this.step(count * this.#height);
  }

  lines(width: number, height: number): string[] {
    if (width !== this.#width) {
      this.#lines = [];
      this.#rest = wrapped(this.#text, Math.max(2, width - 2));
    }
    this.#width = width;
    this.#height = Math.max(1, height - 1);
    while (this.#rest && this.#lines.length < this.#top + this.#height + LOOK_AHEAD) {
      const { done, value } = this.#rest.next();
      if (done) this.#rest = undefined;
      else this.#lines.push(value);
    }
    this.#top = Math.max(0, Math.min(this.#top, this.#lines.length - this.#height));
    const shown = this.#lines.slice(this.#top, this.#top + this.#height);
    const below = this.#lines.length - this.#top - shown.length;
    return [
      titleLine(this.#title, this.#top, this.#rest ? `${below}+` : below, width),
      ...shown.map((line) => ` ${line}`),
    ];
  }
}
