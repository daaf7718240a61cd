// Every program that a host talks to sends one JSON value a line.
import type { Readable } from "node:stream";

/**
 * Calls `onLine` for each line of a stream. Node's readline would not do, because it also splits at U+2028 inside a JSON
 * string. A line that passes `maxLength` is given to `onLine` at once, so that its reader can refuse it without waiting for
 * an end that may never come. The rest of that line is dropped.
 */
export function onLines(stream: Readable, onLine: (line: string) => void, maxLength = Infinity): void {
  let start = "";
  let isDropping = false;
  stream.setEncoding("utf8").on("data", (chunk: string) => {
    for (const [index, piece] of chunk.split("\n").entries()) {
      if (index > 0) {
        if (!isDropping) onLine(start);
        start = "";
        isDropping = false;
      }
      if (isDropping) continue;
      start += piece;
      isDropping = start.length > maxLength;
      if (isDropping) onLine(start);
    }
  });
}

export function lineOf(value: object): string {
  return `${JSON.stringify(value)}\n`;
}
