// Writes Claude Code's transcript, for the contract test.
import { randomUUID } from "node:crypto";
import { appendLine } from "../../support/scratch.ts";

const entry = (path, type, content) => appendLine(path, { type, uuid: randomUUID(), message: { content } });

export const given = (path, text) => entry(path, "user", text);
export const said = (path, text) => entry(path, "assistant", [{ type: "text", text }]);
export const called = (path, name) => entry(path, "assistant", [{ type: "tool_use", name, input: {} }]);
