// Cleans what another container or machine tells us, which is a stranger's input. The functions here keep what is well
// formed, and no more.
import type { Headers } from "../message/headers.ts";
import { clip, oneLine } from "../message/text.ts";
import type { Peer, SessionState } from "./states.ts";

const STATES: SessionState[] = ["idle", "working", "needs you", "failing", "paused", "not taking mail"];
/**
 * The headers that are taken over from another side. `key` is left out because it would replace waiting mail. The
 * remaining headers are checked apart, or are set by whoever accepts the message.
 */
const CARRIED = [
  "from",
  "in-reply-to",
  "about",
  "priority",
  "batch",
  "not-before",
  "expires",
  "worked",
  "hops",
  "subject",
] as const;

export function fieldsOf(value: unknown): Record<string, unknown> {
  return typeof value === "object" && value !== null ? (value as Record<string, unknown>) : {};
}

export function listOf(value: unknown, most = 1000): unknown[] {
  return Array.isArray(value) ? value.slice(0, most) : [];
}

export function lineFrom(value: unknown, length = 200): string | undefined {
  return typeof value === "string" ? clip(oneLine(value.slice(0, 2 * length)), length) || undefined : undefined;
}

export function peerFrom(value: unknown, project: string): Peer[] {
  const { id, agent, name, busy, blocked, state, asksUser, fetches, branch, detail, since } = fieldsOf(value);
  if (typeof id !== "string" || !/^[\w-]{1,100}$/.test(id)) return [];
  return [
    {
      id,
      project,
      agent: lineFrom(agent, 30),
      name: lineFrom(name),
      branch: lineFrom(branch),
      busy: busy === true,
      asksUser: asksUser === true,
      fetches: fetches === true,
      blocked: lineFrom(blocked),
      detail: lineFrom(detail),
      state: STATES.find((known) => known === state) ?? "not taking mail",
      since: typeof since === "number" && since > 0 && since <= Date.now() ? since : undefined,
    },
  ];
}

export function headersFrom(value: unknown): Headers {
  const given = fieldsOf(value);
  const oneOf = (key: string, ...values: string[]): string | undefined => values.find((known) => known === given[key]);
  return {
    ...Object.fromEntries(CARRIED.map((key) => [key, lineFrom(given[key], key === "subject" ? 500 : 255)])),
    // Each side has its own person, so the person of another side counts as a script here.
    sender: oneOf("sender", "script", "person") ? "script" : "agent",
    outcome: oneOf("outcome", "finished", "failed", "held"),
    interim: oneOf("interim", "yes", "final"),
  };
}
