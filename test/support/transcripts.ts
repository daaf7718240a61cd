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

export const readByAll = (home) => [readByPi, readByClaude, readByCodex].flatMap((read) => read(home));
