// What Orca's CLI prints. Every field is optional, and both of its known spellings are read.

import { clip, oneLine, parseObject } from "../../message/text.ts";
import { digest } from "../../store/files.ts";

export interface OrcaMessage {
  id: string;
  type: string;
  from: string;
  at: string;
  subject: string;
  body: string;
  payload: string;
  /** Absent if it is normal. */
  priority?: string;
  threadId?: string;
  status?: "failed" | "rejected";
}

export interface OrcaResult {
  /** Changes when the app restarts. */
  runtimeId?: string;
  runId?: string;
  dispatchId?: string;
  deliveryId?: string;
  messages: OrcaMessage[];
  timedOut: boolean;
  /** Why a wait ended early, although its ack was applied. */
  interrupted?: string;
  /** Of `terminal list`: each terminal's handle, by the key of its pane. */
  handles: Map<string, string>;
}

export type Reply = ({ ok: true } & OrcaResult) | { ok: false; code: string; message: string };

type Fields = Record<string, unknown>;

function fieldsOf(value: unknown): Fields {
  return typeof value === "object" && value !== null ? (value as Fields) : {};
}

function listOf(value: unknown): Fields[] {
  return Array.isArray(value) ? value.map(fieldsOf) : [];
}

function asText(value: unknown): string {
  if (value === undefined || value === null) return "";
  return typeof value === "string" ? value : JSON.stringify(value);
}

function messageOf(raw: Fields): OrcaMessage {
  const payload = asText(raw.payload);
  const { outcome, _orcaLifecycleRejection: rejection } = parseObject(payload);
  return {
    id: asText(raw.id) || digest(JSON.stringify(raw)),
    type: asText(raw.type) || "message",
    from: asText(raw.from_handle ?? raw.from),
    at: asText(raw.created_at),
    subject: asText(raw.subject),
    body: asText(raw.body),
    payload,
    priority: (raw.priority !== "normal" && asText(raw.priority)) || undefined,
    threadId: asText(raw.thread_id) || undefined,
    // A report that Orca refused keeps its type, and even `outcome: "succeeded"`.
    status: rejection ? "rejected" : outcome === "failed" ? "failed" : undefined,
  };
}

/** Undefined until the output is one whole reply. */
export function parseReply(stdout: string): Reply | undefined {
  const { ok, result, error, _meta: meta } = parseObject(stdout);
  if (ok === false) {
    const { code, message } = fieldsOf(error);
    return { ok, code: asText(code), message: clip(oneLine(asText(message)), 300) };
  }
  if (ok !== true) return undefined;
  const { run, runId, dispatchId, deliveryId, messages, terminals } = fieldsOf(result);
  const { timedOut, cancelled, connectionLost, waitInterrupted } = fieldsOf(result);
  return {
    ok,
    runtimeId: asText(fieldsOf(meta).runtimeId) || undefined,
    runId: asText(fieldsOf(run).id ?? runId) || undefined,
    dispatchId: asText(dispatchId) || undefined,
    deliveryId: asText(deliveryId) || undefined,
    messages: listOf(messages).map(messageOf),
    handles: new Map(listOf(terminals).map(({ tabId, leafId, handle }) => [`${tabId}:${leafId}`, asText(handle)])),
    timedOut: timedOut === true,
    interrupted: asText(waitInterrupted) || (connectionLost ? "connection_lost" : cancelled ? "cancelled" : undefined),
  };
}

export function isRoutineHeartbeat({ type, status }: OrcaMessage): boolean {
  return type === "heartbeat" && status === undefined;
}
