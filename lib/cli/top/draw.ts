// The lines of `top`.
import { basename } from "node:path";
import { nameOf } from "../../ledger/presence.ts";
import { describeReason } from "../../ledger/wording.ts";
import { factLine, formatAgo, formatSince, oneLine } from "../../message/text.ts";
import { summaryOf } from "../../reports/history.ts";
import { describeForYou } from "../../session/person.ts";
import { type Color, colorOf, cut, paint, widthOf } from "../table.ts";
import type { Item } from "./snapshot.ts";

type Cell = [text: string, color?: Color];

export interface Line {
  text: string;
  item?: Item;
}

const MARGIN = 3;
const GAP = 2;

function cellsOf(item: Item, items: Item[]): Cell[] {
  switch (item.kind) {
    case "mail":
      return [[describeForYou(item.mail.message)], [formatAgo(item.mail.stats.mtimeMs), "dim"]];
    case "held": {
      const { name, reason, at } = item.row;
      return [
        [factLine(`held in ${basename(item.project)}`, name, reason && describeReason(reason)), "red"],
        [formatAgo(at), "dim"],
      ];
    }
    case "session": {
      const { peer, title, waiting } = item;
      const { state, detail, since, branch = "", asksUser } = peer;
      const doing = asksUser
        ? "waiting for you"
        : state === "paused" || state === "idle"
          ? state
          : [state, detail].filter(Boolean).join(": ");
      return [
        [nameOf(peer), "bold"],
        [title],
        [branch, "dim"],
        [doing, colorOf(state)],
        [since ? formatSince(since) : "", "dim"],
        [waiting > 0 ? `${waiting} waiting` : "", "yellow"],
      ];
    }
    case "traffic": {
      const { entry } = item;
      const { who, what = "" } = summaryOf(entry);
      const isWorkedOn =
        entry.headers.expects &&
        items.some(
          (other) => other.kind === "session" && nameOf(other.peer) === entry.stored?.reader && other.peer.busy,
        );
      const state = entry.state === "stored" ? (isWorkedOn ? "working" : "read") : entry.state;
      return [[new Date(entry.at).toTimeString().slice(0, 5), "dim"], [who, "bold"], [what], [state, colorOf(state)]];
    }
  }
}

/** The widest column gives way until the row fits. */
function aligned(rows: Cell[][], width: number): string[] {
  const widths = (rows[0] ?? []).map((_, column) =>
    Math.max(...rows.map((row) => widthOf(oneLine(row[column]?.[0] ?? "")))),
  );
  const total = (): number => widths.reduce((sum, each) => sum + (each && each + GAP), -GAP);
  for (let excess = total() - width; excess > 0 && Math.max(...widths) > 1; excess--) {
    const widest = widths.indexOf(Math.max(...widths));
    widths[widest] = (widths[widest] ?? 1) - 1;
  }
  return rows.map((row) =>
    row
      .map(([text, color], column) => {
        const shown = cut(oneLine(text), widths[column] ?? 0);
        return widths[column] ? paint(shown, color) + " ".repeat((widths[column] ?? 0) - widthOf(shown) + GAP) : "";
      })
      .join("")
      .trimEnd(),
  );
}

export function linesOf(items: Item[], width: number, selected?: Item): Line[] {
  const section = (title: string, empty: string, ...kinds: Item["kind"][]): Line[] => {
    const own = items.filter(({ kind }) => kinds.includes(kind));
    const texts = aligned(
      own.map((item) => cellsOf(item, items)),
      width - MARGIN,
    );
    const lines = own.map((item, index) => ({ text: ` ${item === selected ? "▸" : " "} ${texts[index]}`, item }));
    return [
      { text: ` ${paint(title, "bold")}` },
      ...(lines.length > 0 ? lines : [{ text: `   ${paint(cut(empty, width - MARGIN), "dim")}` }]),
    ];
  };
  return [
    ...section("For you", "Nothing waits for you.", "mail", "held"),
    { text: "" },
    ...section("Sessions", "No session is running.", "session"),
    { text: "" },
    ...section("Traffic", "No mail yet.", "traffic"),
  ];
}

/** Breaks lines at the screen's edge, so that nothing of a text is hidden. */
export function wrapped(text: string, width: number): string[] {
  return text
    .replaceAll("\t", "    ")
    .split("\n")
    .flatMap((line) => {
      const lines = [""];
      let used = 0;
      for (const word of line.match(/\s+|\S{1,20}/gu) ?? []) {
        for (const piece of widthOf(word) > width ? [...word] : [word]) {
          if (used + widthOf(piece) > width) {
            lines.push("");
            used = 0;
          }
          lines[lines.length - 1] += piece;
          used += widthOf(piece);
        }
      }
      return lines;
    });
}
