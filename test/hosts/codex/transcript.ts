// Writes Codex's rollout, for the contract test.
import { appendLine } from "../../support/scratch.ts";

const item = (path, role, text) => appendLine(path, { type: "response_item", payload: { role, content: [{ text }] } });

export const given = (path, text) => item(path, "developer", text);
export const said = (path, text) => item(path, "assistant", text);
