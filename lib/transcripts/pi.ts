// The parts of pi's session format that we read.

export type MessageContent = string | readonly { type: string; text?: string; name?: string; arguments?: unknown }[];

export function textOf(content: MessageContent | undefined): string {
  if (typeof content === "string") return content;
  return (content ?? []).flatMap((block) => (block.type === "text" ? (block.text ?? []) : [])).join("\n");
}
