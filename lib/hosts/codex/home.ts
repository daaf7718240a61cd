import { resolvePath } from "../../store/files.ts";

/** The folder in which Codex keeps its settings and its conversations. */
export function codexHome(): string {
  return resolvePath(".", process.env.CODEX_HOME || "~/.codex");
}
