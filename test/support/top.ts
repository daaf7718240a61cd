// The screen of `top` in a simulated world, with no terminal.

import { emitKeypressEvents } from "node:readline";
import { PassThrough } from "node:stream";
import { Screen } from "../../lib/cli/top/screen.ts";
import { Board } from "../../lib/reports/board.ts";

export const KEYS = {
  up: "\x1b[A",
  down: "\x1b[B",
  left: "\x1b[D",
  home: "\x1b[H",
  end: "\x1b[F",
  pageDown: "\x1b[6~",
  backTab: "\x1b[Z",
};
const MOVE = new RegExp(`${"\x1b"}\\[\\d+G`, "g");

function inputsOf(text) {
  const [stream, inputs] = [new PassThrough(), []];
  emitKeypressEvents(stream);
  stream.on("keypress", (character, key) => inputs.push({ character, key })).emit("data", text);
  return inputs;
}

export async function openTop(w, { width = 80, height = 24, edit } = {}) {
  const problems = [];
  const person = w.person({ cwd: w.project.dir, home: w.openHome((problem) => problems.push(problem)) });
  const board = new Board(person);
  await w.settled(board.update());
  const screen = new Screen(person, board, edit);
  const top = {
    board,
    screen,
    problems,
    frame: () => screen.frame(width, height),
    text: () => top.frame().lines.join("\n").replace(MOVE, " "),
    selected: () => /▸ (.*)/.exec(top.text())?.[1],
    /** Reads what has changed, as `top` does once a second. */
    async tick(isForced = false) {
      await w.clock.advance(isForced ? 0 : 2000);
      if (await w.settled(board.update(isForced))) screen.showBoard();
      await w.settled(board.serve());
      return top.text();
    },
    async input(input) {
      top.frame();
      if (await w.settled(screen.press(input))) await top.tick(true);
      return top.text();
    },
    async press(...texts) {
      for (const input of texts.flatMap(inputsOf)) await top.input(input);
      return top.text();
    },
    escape: () => top.input({ key: { name: "escape", meta: true } }),
  };
  return top;
}
