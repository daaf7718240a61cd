// Writes pi's session file, for the contract test.
import { appendLine } from "../../support/scratch.ts";

export const given = (path, text) => appendLine(path, { type: "message", message: { role: "user", content: text } });
export const said = (path, text) =>
  appendLine(path, { type: "message", message: { role: "assistant", content: text } });
