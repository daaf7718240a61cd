// `top`: what waits for me, every session, and recent traffic.

import { peerOf } from "../../ledger/presence.ts";
import { jsonOfItem } from "../../reports/history.ts";
import type { Run } from "../command.ts";
import { EXIT, openOutbox } from "../command.ts";
import { linesOf } from "./draw.ts";
import { runScreen } from "./screen.ts";
import { Snapshots } from "./snapshot.ts";

export const top: Run = async (_, { json }, shell) => {
  const snapshots = new Snapshots(openOutbox(shell, ".", { report: () => {} }));
  if (process.stdout.isTTY && process.stdin.isTTY && !json) {
    await runScreen(snapshots);
    process.exit(EXIT.done);
  }
  const items = await snapshots.take();
  return {
    text: linesOf(items, Infinity)
      .map(({ text }) => text)
      .join("\n"),
    json: {
      forYou: items.flatMap((item) => {
        const { id, headers, isQuestion: question } = (item.kind === "mail" && item.mail.message) || {};
        return id ? { id, from: headers?.from, subject: headers?.subject, question } : [];
      }),
      held: items.flatMap((item) => (item.kind === "held" ? { project: item.project, name: item.row.name } : [])),
      sessions: items.flatMap((item) =>
        item.kind === "session" ? { ...peerOf(item.peer), waiting: item.waiting } : [],
      ),
      traffic: items.flatMap((item) => (item.kind === "traffic" ? jsonOfItem(item.entry) : [])),
    },
  };
};
