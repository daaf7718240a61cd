// Reads a child's transcript, shortens its end to a size that the parent's model can take, and compresses the
// transcript when the child is archived.
import { createReadStream, createWriteStream, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { pipeline } from "node:stream/promises";
import { createGunzip, createGzip } from "node:zlib";
import { clip, oneLine, parseObject } from "../message/text.ts";
import { namesIn, readBytes } from "../store/door.ts";
import { readLines, sizeOf } from "../store/files.ts";
import { type MessageContent, textOf } from "../transcripts/pi.ts";

export interface History {
  messages: { role: string; content: string }[];
  /** Whether any message was left out or shortened. */
  truncated: boolean;
}

/** How much of a transcript's end is read. Tool results take up most of those bytes. */
const TAIL_BYTES = 4 * 1024 * 1024;
/** The most text that a history may have, which is about 6,000 tokens. */
const MAX_CHARACTERS = 24_000;
const MAX_TOOL_CHARACTERS = 500;
/** The characters that are counted for each message in addition to its text. */
const OVERHEAD_CHARACTERS = 40;

function fileIn(dir: string, extension: string): string | undefined {
  const name = namesIn(dir).find((name) => name.endsWith(extension));
  return name && join(dir, name);
}

export function sizeOfHistory(dir: string): number {
  const path = fileIn(dir, ".jsonl");
  return path ? sizeOf(path) : 0;
}

export function linesOf(dir: string, offset: number): string[] {
  const path = fileIn(dir, ".jsonl");
  return path ? [...readLines(path, offset)].map(({ text }) => text) : [];
}

/**
 * Returns those of the prompts that a child's transcript does not have from the time `since` on. A prompt that answered the
 * child's question is in the transcript as the result of its `inbox` tool.
 */
export function missingFromHistory(dir: string, prompts: string[], since: number): string[] {
  const missing = prompts.map(oneLine);
  for (const line of prompts.length > 0 ? linesOf(dir, 0) : []) {
    const { timestamp = "", message } = parseObject<{
      timestamp: string;
      message: { role: string; toolName?: string; content: MessageContent };
    }>(line);
    if ((message?.role !== "user" && message?.toolName !== "inbox") || Date.parse(timestamp) < since) continue;
    const text = oneLine(textOf(message.content));
    // Another extension in the child may have added to a prompt.
    const index = missing.includes(text) ? missing.indexOf(text) : missing.findIndex((each) => text.includes(each));
    if (index >= 0) missing.splice(index, 1);
  }
  return missing;
}

async function tailOf(dir: string): Promise<Buffer> {
  const plain = fileIn(dir, ".jsonl");
  if (plain) return readBytes(plain, TAIL_BYTES, Math.max(0, sizeOf(plain) - TAIL_BYTES));
  const archived = fileIn(dir, ".jsonl.gz");
  let tail = Buffer.alloc(0);
  if (!archived) return tail;
  await pipeline(createReadStream(archived), createGunzip({ chunkSize: TAIL_BYTES }), async (chunks) => {
    for await (const chunk of chunks) tail = Buffer.concat([tail, chunk]).subarray(-TAIL_BYTES);
  });
  return tail;
}

function entriesOf(line: string): History["messages"] {
  const { type, message } = parseObject<{
    type: string;
    message: { role: string; content: MessageContent; errorMessage?: string };
  }>(line);
  if (type !== "message" || !message || !["user", "assistant", "toolResult"].includes(message.role)) return [];
  const calls = typeof message.content === "string" ? [] : message.content.filter((block) => block.type === "toolCall");
  const parts = [
    textOf(message.content),
    ...calls.map((call) => clip(`[${call.name} ${JSON.stringify(call.arguments)}]`, MAX_TOOL_CHARACTERS)),
    message.errorMessage && `[error: ${message.errorMessage}]`,
  ];
  return [{ role: message.role, content: parts.filter(Boolean).join("\n") }];
}

/** Reads the end of a child's conversation, up to `tailTurns` turns. A turn starts at each prompt. */
export async function readHistory(dir: string, tailTurns = Infinity): Promise<History> {
  const tail = await tailOf(dir);
  return bounded(
    { messages: tail.toString().split("\n").flatMap(entriesOf), truncated: tail.length === TAIL_BYTES },
    tailTurns,
  );
}

export function bounded({ messages: all, truncated }: History, tailTurns = Infinity): History {
  const history: History = { messages: [], truncated };
  let free = MAX_CHARACTERS;
  let turns = 0;
  for (const { role, content } of all.toReversed()) {
    if (free <= 0 || turns >= tailTurns) return { ...history, truncated: true };
    const kept = clip(content, role === "toolResult" ? Math.min(free, MAX_TOOL_CHARACTERS) : free);
    history.messages.unshift({ role, content: kept });
    history.truncated ||= kept !== content;
    free -= kept.length + OVERHEAD_CHARACTERS;
    if (role === "user") turns++;
  }
  return history;
}

/**
 * Compresses or expands a file. The original is deleted only when its replacement is whole and on disk, so a crash in
 * between loses nothing.
 */
async function convert(from: string, to: string, transform: NodeJS.ReadWriteStream): Promise<void> {
  const draft = `${to}.tmp`;
  try {
    await pipeline(createReadStream(from), transform, createWriteStream(draft, { mode: 0o600, flush: true }));
    renameSync(draft, to);
  } finally {
    rmSync(draft, { force: true });
  }
  rmSync(from);
}

export async function compressHistory(dir: string): Promise<void> {
  const plain = fileIn(dir, ".jsonl");
  if (plain) await convert(plain, `${plain}.gz`, createGzip());
}

export async function expandHistory(dir: string): Promise<void> {
  const archived = fileIn(dir, ".jsonl.gz");
  if (archived) await convert(archived, archived.slice(0, -".gz".length), createGunzip());
}
