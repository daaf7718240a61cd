// Judges a soak by what pi stored and what the hook printed. It shares no code with lib/, and trusts nothing in .read/.
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";

function filesUnder(dir) {
  return existsSync(dir) ? readdirSync(dir, { recursive: true }).map((name) => join(dir, name)) : [];
}

function textsInSessions(dir) {
  const texts = [];
  for (const path of filesUnder(dir).filter((name) => name.endsWith(".jsonl"))) {
    for (const line of readFileSync(path, "utf8").split("\n")) {
      try {
        const entry = JSON.parse(line);
        const content =
          entry.type === "custom_message" ? entry.content : entry.message.role === "user" && entry.message.content;
        if (content) texts.push(typeof content === "string" ? content : content.map((block) => block.text).join("\n"));
      } catch {
        // Not a message, or a line that kill -9 cut short.
      }
    }
  }
  return texts;
}

/** `sent` maps each message's number to its whole text, which starts `BEGIN <number> `. */
export function audit({ sent, sessionsDir, hookOutputs, claimDirs }) {
  const printed = hookOutputs.map((output) => JSON.parse(output).hookSpecificOutput?.additionalContext ?? "");
  const arrivals = new Map([...sent.keys()].map((number) => [number, 0]));
  const cutShort = [];
  for (const text of [...textsInSessions(sessionsDir), ...printed]) {
    for (const { 1: digits, index } of text.matchAll(/BEGIN (\d+) /g)) {
      const number = Number(digits);
      arrivals.set(number, arrivals.get(number) + 1);
      if (!text.startsWith(sent.get(number), index)) cutShort.push(number);
    }
  }
  const numbers = (test) => [...arrivals].filter(([, count]) => test(count)).map(([number]) => number);
  return {
    lost: numbers((count) => count === 0),
    doubled: numbers((count) => count > 1),
    cutShort,
    claims: claimDirs.flatMap(filesUnder),
  };
}

/** Every process whose HOME is the soak's, on Linux. */
export function processesWithHome(home) {
  return (existsSync("/proc") ? readdirSync("/proc") : []).filter((pid) => {
    try {
      return readFileSync(`/proc/${pid}/environ`, "utf8").split("\0").includes(`HOME=${home}`);
    } catch {
      return false;
    }
  });
}
