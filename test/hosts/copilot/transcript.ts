// Writes Copilot's events, for the contract test.
import { appendLine } from "../../support/scratch.ts";

export const stays = true;
export const given = (path, content) => appendLine(path, { type: "user.message", data: { content } });
export const said = (path, content) => appendLine(path, { type: "assistant.message", data: { content } });
