// The parent's side of a child's question.

import { isSameName } from "../message/names.ts";
import type { Outbox } from "../post/outbox.ts";
import type { ToolParams } from "../session/tool-schema.ts";
import type { LocalSessions } from "./local.ts";
import { SessionError } from "./requests.ts";
import type { Sidecar } from "./sidecars.ts";

function asking({ pool }: LocalSessions): Sidecar[] {
  return pool.sidecars.all().filter(({ id }) => pool.get(id)?.question);
}

/**
 * Handles a call of the parent's `inbox` tool that answers a child, and resolves to the tool's result. Resolves to
 * nothing if the call is not meant for a child.
 */
export async function answerChild(
  sessions: LocalSessions,
  { correspondence }: Outbox,
  { action, id, to, message }: ToolParams,
  signal: AbortSignal,
): Promise<string | undefined> {
  const called = id ?? to;
  if (action !== "reply" && action !== "send") return undefined;
  if (called === undefined && (action === "send" || correspondence.openQuestions().length > 0)) return undefined;
  const children = asking(sessions).filter(
    (child) => !called || child.id === called || isSameName(child.label, called),
  );
  const [child, another] = children;
  if (another)
    throw new SessionError(
      `Give the id of the child to answer: ${children.map(({ id, label }) => `${id} (${label})`).join(", ")}.`,
    );
  // A child that no longer waits gets the late answer as a prompt.
  const sessionId = child?.id ?? sessions.pool.sidecars.all().find((known) => known.id === called)?.id;
  if (!sessionId) return undefined;
  await sessions.call("send", { sessionId, prompt: message }, signal);
  return `Sent to ${sessionId}.`;
}

/**
 * Called when the parent's run has ended. Each child whose question the parent has read and not answered gets the
 * parent's closing words.
 */
export function endQuestions(sessions: LocalSessions, lastText: string): void {
  const { pool } = sessions;
  for (const { id, results } of asking(sessions)) {
    if (pool.results.isDelivered(id, results)) sessions.answerUnasked(id, lastText);
  }
}
