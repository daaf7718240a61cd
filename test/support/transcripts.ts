// What each agent's transcripts put before its model, other than the model's own words. It shares no code with lib/.
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";

function entriesIn(path) {
  return readFileSync(path, "utf8")
    .split("\n")
    .flatMap((line) => {
      try {
        return JSON.parse(line);
      } catch {
        // The line is still being written, or kill -9 cut it short.
        return [];
      }
    });
}

function transcriptsUnder(dir) {
  const names = existsSync(dir) ? readdirSync(dir, { recursive: true }) : [];
  return names.filter((name) => name.endsWith(".jsonl")).map((name) => entriesIn(join(dir, name)));
}

function flatText(value) {
  if (Array.isArray(value)) return value.map(flatText).join("\n");
  return typeof value === "object" ? flatText(value?.text ?? value?.content) : (value ?? "");
}

/** What a resumed conversation would hold: the entries from which the last one descends. */
function onLiveBranch(entries) {
  const byId = new Map(entries.filter(({ uuid }) => uuid).map((entry) => [entry.uuid, entry]));
  const live = [];
  for (let entry = [...byId.values()].at(-1); entry; entry = byId.get(entry.parentUuid ?? entry.logicalParentUuid))
    live.push(entry);
  return live.reverse();
}

export const readByPi = (home) =>
  transcriptsUnder(join(home, ".pi", "agent", "sessions"))
    .flat()
    .filter(({ type, message }) => type === "custom_message" || ["user", "toolResult"].includes(message?.role))
    .map(({ content, message }) => flatText(content ?? message));

export const readByClaude = (home) =>
  transcriptsUnder(join(home, ".claude", "projects"))
    .flatMap(onLiveBranch)
    .map(({ type, message, attachment }) => {
      const attached = { queued_command: attachment?.prompt, hook_additional_context: attachment?.content };
      return flatText(type === "user" ? message : attached[attachment?.type]);
    });

export const readByCodex = (home) =>
  transcriptsUnder(join(home, ".codex", "sessions"))
    .flat()
    .filter(({ type, payload }) => type === "response_item" && payload.role !== "assistant")
    .map(({ payload }) => flatText(payload.content ?? payload.output));

export const readByCopilot = (home) =>
  transcriptsUnder(join(home, ".copilot", "session-state"))
    .flat()
    .filter(({ type }) => ["user.message", "tool.execution_complete"].includes(type))
    .map(({ data }) => data.result?.content ?? data.transformedContent ?? data.content ?? "");

function readByOpencode1(rowsOf) {
  const rows = rowsOf("part", "SELECT p.data, m.data AS message FROM part p JOIN message m ON m.id = p.message_id");
  return rows.map(({ data, message }) => {
    const { text, state } = JSON.parse(data);
    return state?.output ?? (JSON.parse(message).role === "user" ? text : "") ?? "";
  });
}

function readByOpencode2(rowsOf) {
  return rowsOf("session_v2", "SELECT type, data FROM session_message").map(({ type, data }) => {
    const { text, content } = JSON.parse(data);
    if (type === "assistant") return flatText(content.flatMap(({ state }) => state?.content ?? []));
    return ["user", "synthetic"].includes(type) ? text : "";
  });
}

export function readByOpencode(home) {
  const dir = join(home, ".local", "share", "opencode");
  const names = existsSync(dir) ? readdirSync(dir).filter((name) => name.endsWith(".db")) : [];
  return names.flatMap((name) => {
    const { DatabaseSync } = process.getBuiltinModule("node:sqlite");
    const database = new DatabaseSync(join(dir, name), { readOnly: true, timeout: 5000 });
    const has = (table) => database.prepare("SELECT 1 FROM sqlite_master WHERE name = ?").get(table);
    const rowsOf = (table, sql) => (has(table) ? database.prepare(sql).all() : []);
    try {
      return [...readByOpencode1(rowsOf), ...readByOpencode2(rowsOf)];
    } finally {
      database.close();
    }
  });
}

export const readByAll = (home) =>
  [readByPi, readByClaude, readByCodex, readByOpencode, readByCopilot].flatMap((read) => read(home));
