// Parses what Orca's CLI prints. Some builds of Orca print a long form, which has a `_meta` field, and others print a short
// form. Any field may be missing from either.

import { clip, oneLine, parseObject } from "../message/text.ts";
import { digest } from "../store/files.ts";

export interface OrcaMessage {
  id: string;
  type: string;
  from: string;
  /** When the message was created. The short form leaves this empty. */
  at: string;
  subject: string;
  body: string;
  payload: string;
  /** A command that gives a finished worker more work. */
  followUp?: string;
  /** The priority is absent if it is normal. */
  priority?: string;
  threadId?: string;
  status?: "failed" | "rejected";
}

export interface OrcaResult {
  /** Whether the answer is in the short form, which does not say whose mailbox was read. */
  isShort?: boolean;
  /** This id changes when the Orca app restarts. */
  runtimeId?: string;
  runId?: string;
  dispatchId?: string;
  /** This id is set if Orca keeps these messages until they are acknowledged. */
  deliveryId?: string;
  messages: OrcaMessage[];
  timedOut: boolean;
  /** Why a wait ended early, although its ack was applied. */
  interrupted?: string;
  /** The answer to `terminal list`: each terminal's handle, by the key of its pane. */
  handles: Map<string, string>;
  /** The answer to `run-list`: the handle of each Run's coordinator, by the id of the Run. */
  coordinators: Map<string, string>;
  /** The capabilities in the answer to `status`. */
  capabilities: string[];
}

export interface OrcaRefusal {
  ok: false;
  /** The code is Orca's own, or `failed` if Orca gave no answer, or `unknown_shape` if we could not read the answer. */
  code: string;
  message: string;
  /** All that Orca printed. This is set only with the code `unknown_shape`. */
  output?: string;
}

export type OrcaReply = ({ ok: true } & OrcaResult) | OrcaRefusal;

type Fields = Record<string, unknown>;

/** A result that is not empty and has none of these keys is one that we cannot read. */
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

/** Returns a message's body. If there is none, the text may be in a field that we do not know, so those fields stand in. */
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

/** Parses Orca's output. Returns undefined until the output is one whole JSON object. */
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

/**
 * Says whether a message answers a worker's `ask`. An Orca with the long form stores it as read, so only `--all` shows it.
 */
export function isAnswer({ subject }: OrcaMessage): boolean {
  return subject === "Re: Question";
}
