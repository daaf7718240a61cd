// What Orca's CLI prints, in its long form or its short one. Every field is optional.

import { clip, oneLine, parseObject } from "../message/text.ts";
import { digest } from "../store/files.ts";

export interface OrcaMessage {
  id: string;
  type: string;
  from: string;
  /** Empty in the short form. */
  at: string;
  subject: string;
  body: string;
  payload: string;
  /** A command that gives a finished worker more work. */
  followUp?: string;
  /** Absent if it is normal. */
  priority?: string;
  threadId?: string;
  status?: "failed" | "rejected";
}

export interface OrcaResult {
  /** The short form does not say whose mailbox was read. */
  isShort?: boolean;
  /** Changes when the app restarts. */
  runtimeId?: string;
  runId?: string;
  dispatchId?: string;
  /** Set if Orca keeps these messages until they are acked. */
  deliveryId?: string;
  messages: OrcaMessage[];
  timedOut: boolean;
  /** Why a wait ended early, although its ack was applied. */
  interrupted?: string;
  /** Of `terminal list`: each terminal's handle, by the key of its pane. */
  handles: Map<string, string>;
  /** Of `run-list`: each Run's coordinator's handle. */
  coordinators: Map<string, string>;
  /** Of `status`. */
  capabilities: string[];
}

export interface OrcaRefusal {
  ok: false;
  /** Orca's own, `failed` if it gave no answer, or `unknown_shape`. */
  code: string;
  message: string;
  /** With `unknown_shape`: all that was printed. */
  output?: string;
}

export type OrcaReply = ({ ok: true } & OrcaResult) | OrcaRefusal;

type Fields = Record<string, unknown>;

/** A result that has none of these, and is not empty, says something that we cannot read. */
const RESULT_KEYS = /^(messages|count|timedOut|cancelled|run|runId|runs|terminals|runtime)$/;
const MESSAGE_KEYS =
  /^(id|type|from|subject|payload|followUp|priority|read|sequence|delivery_contract|\w+_(id|handle|at|key))$/;

function isFields(value: unknown): value is Fields {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

function fieldsOf(value: unknown): Fields {
  return isFields(value) ? value : {};
}

function listOf(value: unknown): unknown[] {
  return Array.isArray(value) ? value : [];
}

function asText(value: unknown): string {
  if (value === undefined || value === null) return "";
  return typeof value === "string" ? value : JSON.stringify(value);
}

/** With no body, the text may be under a name that we do not know. */
function bodyOf(raw: Fields): string {
  const unknown = Object.entries(raw).filter(([key]) => !MESSAGE_KEYS.test(key));
  return asText("body" in raw || unknown.length === 0 ? raw.body : Object.fromEntries(unknown));
}

function readMessage(raw: Fields): OrcaMessage {
  const payload = asText(raw.payload);
  const { outcome, _orcaLifecycleRejection: rejection } = parseObject(payload);
  return {
    id: asText(raw.id) || digest(JSON.stringify(raw)),
    type: asText(raw.type) || "message",
    from: asText(raw.from_handle ?? raw.from),
    at: asText(raw.created_at),
    subject: asText(raw.subject),
    body: bodyOf(raw),
    payload,
    followUp: asText(raw.followUp) || undefined,
    priority: (raw.priority !== "normal" && asText(raw.priority)) || undefined,
    threadId: asText(raw.thread_id) || undefined,
    // A report that Orca refused keeps its type, and even `outcome: "succeeded"`.
    status: rejection ? "rejected" : outcome === "failed" ? "failed" : undefined,
  };
}

function isUnderstood(result: unknown): result is Fields {
  if (!isFields(result)) return false;
  const keys = Object.keys(result);
  const { messages = null, count, runs, terminals } = result;
  if (messages !== null) return Array.isArray(messages) && messages.every(isFields);
  const hasOtherMail =
    !runs && !terminals && (count || Object.values(result).some((value) => isFields(listOf(value)[0])));
  return !hasOtherMail && (keys.length === 0 || keys.some((key) => RESULT_KEYS.test(key)));
}

export function unknownShape(output: string): OrcaRefusal {
  return { ok: false, code: "unknown_shape", message: clip(oneLine(output), 200), output };
}

/** Undefined until the output is one whole JSON object. */
export function parseReply(stdout: string): OrcaReply | undefined {
  const printed = parseObject(stdout);
  const { ok, result, error, _meta: meta } = printed;
  if (Object.keys(printed).length === 0) return undefined;
  if (ok !== true && isFields(error))
    return { ok: false, code: asText(error.code), message: clip(oneLine(asText(error.message)), 300) };
  // A cancelled wait may be `ok: false` with a result and no error.
  if (!isUnderstood(result)) return unknownShape(stdout);
  const { run, runId, dispatchId, deliveryId, deliveryAcknowledged, messages, terminals, runs, runtime } = result;
  const { timedOut, cancelled, connectionLost, waitInterrupted } = result;
  const table = (rows: unknown, entryOf: (row: Fields) => unknown[]): Map<string, string> =>
    new Map(listOf(rows).map((row) => entryOf(fieldsOf(row)).map(asText) as [string, string]));
  return {
    ok: true,
    isShort: meta === undefined,
    runtimeId: asText(fieldsOf(meta).runtimeId) || undefined,
    runId: asText(fieldsOf(run).id ?? runId) || undefined,
    dispatchId: asText(dispatchId) || undefined,
    deliveryId: (!deliveryAcknowledged && asText(deliveryId)) || undefined,
    messages: listOf(messages).map(fieldsOf).map(readMessage),
    handles: table(terminals, ({ tabId, leafId, handle }) => [`${tabId}:${leafId}`, handle]),
    coordinators: table(runs, (row) => [row.id ?? row.runId, row.coordinator_handle]),
    capabilities: listOf(fieldsOf(runtime).capabilities).map(asText),
    timedOut: timedOut === true,
    interrupted: asText(waitInterrupted) || (connectionLost ? "connection_lost" : cancelled ? "cancelled" : undefined),
  };
}

export function isRoutineHeartbeat({ type, status }: OrcaMessage): boolean {
  return type === "heartbeat" && status === undefined;
}

/** The answer to a worker's `ask`. The long form's Orca stores it as read, so only `--all` shows it. */
export function isAnswer({ subject }: OrcaMessage): boolean {
  return subject === "Re: Question";
}
