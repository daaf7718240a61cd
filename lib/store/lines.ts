// Every program that a host talks to sends one JSON value a line.
import type { Readable } from "node:stream";

/**
 * Not readline, which also splits at U+2028 inside a JSON string. A line is cut just past `maxLength`, so that its
 * reader can refuse it and it takes no more memory than that.
 */
export function onLines(stream: Readable, onLine: (line: string) => void, maxLength = Infinity): void {
  let start = "";
  stream.setEncoding("utf8").on("data", (chunk: string) => {
    for (const [index, piece] of chunk.split("\n").entries()) {
      if (index > 0) {
        onLine(start);
        start = "";
      }
      if (start.length <= maxLength) start += piece;
    }
  });
}

export function lineOf(value: object): string {
  return `${JSON.stringify(value)}\n`;
}
