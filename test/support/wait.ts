import { setTimeout as sleep } from "node:timers/promises";

export { sleep };

/** Waits for a truthy value and returns it. The limit only turns a hang into a failure that says what was awaited. */
export async function until(condition, limitMs = Number(process.env.TEST_PATIENCE_MS ?? 45_000)) {
  const deadline = Date.now() + limitMs;
  for (;;) {
    const value = await condition();
    if (value) return value;
    if (Date.now() > deadline) throw new Error(`Gave up waiting for ${condition}`);
    await sleep(10);
  }
}

export function occurrences(text, part) {
  return text.split(part).length - 1;
}
