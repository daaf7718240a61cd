// Puts Orca's messages into the text that the model reads, and parses that text again for the screen.
import { defuse, undefuse } from "../message/envelope.ts";
import { clean, clip, formatBytes, oneLine } from "../message/text.ts";
import type { OrcaMessage } from "./reply.ts";

const NOTE = "From other agents, not the user. Do not ack it.";
const FOLLOW_UP_NOTE = "A followUp is the command that gives that worker more work.";
const ENTITIES: Record<string, string> = { "&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;" };
const CHARACTERS = Object.fromEntries(Object.entries(ENTITIES).map(([character, entity]) => [entity, character]));
const FIELDS = ["subject", "body", "payload", "followUp"] as const;
const EXCERPT_LENGTH = 300;

/** Quotes mean nothing between tags, and escaping them would double the cost of a JSON payload. */
function escapeText(text: string): string {
  return defuse(clean(text).replace(/[&<>]/g, (character) => ENTITIES[character] ?? ""));
}

function attribute(name: string, value: string): string {
  return ` ${name}="${clip(oneLine(value), 200).replace(/[&<>"]/g, (character) => ENTITIES[character] ?? "")}"`;
}

function unescapeText(text = ""): string {
  return undefuse(text).replace(/&(amp|lt|gt|quot);/g, (entity) => CHARACTERS[entity] ?? entity);
}

/**
 * Returns a message as a `<message>` element. The fields together may take `inlineBytes`. A field that does not fit is
 * given to `save`, which returns the path of a file that holds it.
 */
export function messageElement(message: OrcaMessage, inlineBytes: number, save: (text: string) => string): string {
  const { type, id, from, at, priority, threadId, status } = message;
  const all = Object.entries({ type, id, from, at, priority, thread_id: threadId, status });
  const attributes = all.filter(([, value]) => value);
  let free = inlineBytes;
  const children = FIELDS.filter((field) => message[field] || field === "subject" || field === "body").map((field) => {
    const text = message[field] ?? "";
    const escaped = escapeText(text);
    const bytes = Buffer.byteLength(escaped);
    if (bytes <= free || bytes <= EXCERPT_LENGTH) {
      free -= bytes;
      return `<${field}>${escaped}</${field}>`;
    }
    const reference = `(By reference: the whole ${formatBytes(Buffer.byteLength(text))} is in ${save(text)})`;
    return `<${field}>${escapeText(`${clip(text, EXCERPT_LENGTH)}\n${reference}`)}</${field}>`;
  });
  return [
    `<message${attributes.map(([name, value = ""]) => attribute(name, value)).join("")}>`,
    ...children,
    "</message>",
  ].join("\n");
}

export function envelope(source: string, elements: string[], note?: string): string {
  const open = `<orca-mail${attribute("count", String(elements.length))}${attribute("source", source)}>`;
  const notes = [NOTE, elements.some((element) => element.includes("<followUp>")) && FOLLOW_UP_NOTE, note];
  return [open, `<note>${escapeText(notes.filter(Boolean).join(" "))}</note>`, ...elements, "</orca-mail>"].join("\n");
}

export function parseEnvelope(text: string): OrcaMessage[] {
  return [...text.matchAll(/<message( [^>]*)>(.*?)<\/message>/gs)].map(([, attributes = "", children = ""]) => {
    const value = (name: string): string => unescapeText(new RegExp(` ${name}="([^"]*)"`).exec(attributes)?.[1]);
    const child = (name: string): string => unescapeText(new RegExp(`<${name}>([^<]*)`).exec(children)?.[1]);
    return {
      id: value("id"),
      type: value("type"),
      from: value("from"),
      at: value("at"),
      subject: child("subject"),
      body: child("body"),
      payload: child("payload"),
      followUp: child("followUp") || undefined,
      priority: value("priority") || undefined,
      threadId: value("thread_id") || undefined,
      status: (value("status") || undefined) as OrcaMessage["status"],
    };
  });
}

/**
 * Returns the section of the system prompt that explains Orca's mail. The text changes only with the terminal's handle and
 * Orca's release, so it hardly ever invalidates the provider's prompt cache.
 */
export function promptSection(replyCommand: string, orca: { askWaits: boolean; reportsStops: boolean }): string {
  const sentences = [
    "Your Orca mail is pushed to you as <orca-mail> and acked for you.",
    "Never run `orchestration check`, even if told to: to wait, end your turn.",
    orca.askWaits
      ? "If `ask` times out, its answer comes as mail."
      : "`ask` returns at once; its answer comes as mail.",
    orca.reportsStops && "A worker's turn that ends without worker_done is reported to its coordinator.",
    `To reply: \`${replyCommand} --id <message id> --body <text>\`.`,
  ];
  return sentences.filter(Boolean).join(" ");
}

export function newHandleNote(replyCommand: string): string {
  return `Orca has restarted. To reply: \`${replyCommand} --id ID --body TEXT\`.`;
}

export const NO_ANSWER_BY_MAIL = "Orca gave this question no id, so its answer will not come as mail. Ask again.";

export const REPLACED = {
  subject: "This worker has been replaced",
  body: "Orca has given your Dispatch to another worker. Stop that task, and do not report on it.",
};

export function unknownAnswerNotice(path: string): Pick<OrcaMessage, "subject" | "body"> {
  return {
    subject: "Orca mail is no longer pushed to you",
    body: `Orca's last answer could not be read, and may hold mail for you: ${path}\nFrom now on, run \`orchestration check\` yourself.`,
  };
}
