// `top`: a screen that keeps itself up to date. In a pipe, or with `--json`, it prints once.

import { once } from "node:events";
import { join } from "node:path";
import { rootOf } from "../../ledger/fold.ts";
import type { Home } from "../../ledger/home.ts";
import { nameOf, peerOf } from "../../ledger/presence.ts";
import { causeOf } from "../../message/text.ts";
import { Board } from "../../reports/board.ts";
import { jsonOfItem } from "../../reports/history.ts";
import type { Output, Run, Shell } from "../command.ts";
import { EXIT, openOutbox } from "../command.ts";
import { Table } from "../table.ts";
import { cellsOf, partsOf } from "./items.ts";
import { Screen } from "./screen.ts";
import { type Input, Terminal } from "./terminal.ts";

const TICK_MS = 1000;
/** Other machines are asked this often about the mail that has gone to them. */
const MACHINES_MS = 30_000;
/** A report that is printed once has this much of the latest traffic. */
const PRINTED_TRAFFIC = 50;

function report(home: Home, board: Board): Output {
  const [forYou, sessions, traffic] = partsOf(board);
  const parts = [forYou, sessions, { ...traffic, items: traffic.items.slice(0, PRINTED_TRAFFIC) }];
  const texts = parts.map(({ title, empty, items }) => {
    const rows = new Table().format(items.map((item) => cellsOf(home, item)));
    return ` ${title}\n${(rows || empty).replace(/^/gm, "   ")}`;
  });
  const json = {
    forYou: board.forYou.map(({ message: { id, headers, isQuestion } }) => {
      return { id, from: headers.from, subject: headers.subject, question: isQuestion };
    }),
    blocked: forYou.items.flatMap((item): object[] => {
      if (item.kind === "stuck") return [{ ...peerOf(item.peer), name: nameOf(item.peer) }];
      const { agent, project } = item.kind === "unprompted" ? item.terminal : {};
      return agent ? [{ agent, project, state: "needs you", detail: "it needs its first prompt" }] : [];
    }),
    held: forYou.items.flatMap((item) => (item.kind === "held" ? { project: item.project, name: item.row.name } : [])),
    sessions: board.peers.map((peer) => ({ ...peerOf(peer), waiting: board.queueOf(peer).length })),
    traffic: board.mails
      .filter((mail) => rootOf(mail) === mail)
      .slice(-PRINTED_TRAFFIC)
      .reverse()
      .map(jsonOfItem),
  };
  return { text: texts.join("\n\n"), json };
}

async function live(shell: Shell): Promise<never> {
  let screen: Screen | undefined;
  const tell = (problem: string): void => void (screen && Object.assign(screen, { status: problem }));
  const person = openOutbox(shell, ".", { isPerson: true, report: tell });
  const { clock, stateDir } = person.home;
  const board = new Board(person);
  await board.update();
  const shown = new Screen(person, board, (text) => terminal.edit(text, join(stateDir, "drafts")));
  screen = shown;
  const draw = (): void => terminal.draw(shown.frame(terminal.size.width, terminal.size.height));

  // Keys are handled in their order, and so are updates. A key never waits for an update, which may have to run git.
  let keys = Promise.resolve();
  let updates = Promise.resolve();
  const update = (isForced = false): Promise<void> => {
    const read = async (): Promise<void> => {
      if (await board.update(isForced)) shown.showBoard();
      await board.serve();
    };
    // A folder that cannot be read must not end the screen, and with it a reply that is half typed.
    updates = updates
      .then(read)
      .catch((error) => person.home.report(`Cannot bring the screen up to date (${causeOf(error)}).`))
      .then(draw);
    return updates;
  };
  const press = async (input: Input): Promise<void> => {
    const isOutdated = await shown.press(input);
    if (shown.hasQuit) process.exit(EXIT.done);
    draw();
    if (isOutdated) void update(true);
  };
  const terminal = new Terminal((input) => {
    keys = keys.then(() => press(input));
  }, draw);
  void once(process.stdin, "end").then(() => process.exit(EXIT.done));
  for (let askedAt = -Infinity; ; await clock.sleep(TICK_MS)) {
    await update();
    if (clock.now() - askedAt < MACHINES_MS) continue;
    askedAt = clock.now();
    board.askMachines().catch((error) => person.home.report(causeOf(error)));
  }
}

export const top: Run = async (_, { json }, shell) => {
  if (process.stdout.isTTY && shell.stdin.isTTY && !json) return live(shell);
  const outbox = openOutbox(shell, ".", { report: () => {} });
  const board = new Board(outbox);
  await board.askMachines();
  await board.update();
  return report(outbox.home, board);
};
