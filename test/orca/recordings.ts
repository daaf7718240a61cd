// Output of Orca's real CLI (stablyai/orca, commit 565166249), recorded against its real runtime on Linux.
import { readFileSync } from "node:fs";

const lines = readFileSync(new URL("recordings.jsonl", import.meta.url), "utf8")
  .trim()
  .split("\n");

export const recordings = new Map(lines.map((line) => JSON.parse(line)).map(({ name, stdout }) => [name, stdout]));

export const printed = (name) => (recordings.get(name) ? `${JSON.stringify(recordings.get(name), null, 2)}\n` : "");
