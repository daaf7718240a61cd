// The small part of MCP that one tool needs: JSON-RPC 2.0 on standard input and output, one message a line.
import { once } from "node:events";
import { TOOL } from "../../mailbox/talking/tool-schema.ts";
import { MAX_MESSAGE_BYTES } from "../../message/message.ts";
import { errorText, formatBytes } from "../../message/text.ts";
import { lineOf, onLines } from "../lines.ts";
import { Caller, type CallMeta } from "./caller.ts";

type Id = string | number;

interface Request {
  jsonrpc?: string;
  id?: Id;
  method?: string;
  params?: {
    protocolVersion?: string;
    clientInfo?: { name?: string };
    requestId?: Id;
    name?: string;
    arguments?: unknown;
    _meta?: CallMeta;
  };
}

/** Newest first. They do not differ in anything that we use. */
const VERSIONS = ["2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"];
const MAX_REQUEST_LENGTH = 2 * MAX_MESSAGE_BYTES;
/** Some models see only this until they look the tool up. */
const INSTRUCTIONS = "The inbox tool messages the user and sessions of any agent program, and replies to [inbox] mail.";
const CODE = { parse: -32700, request: -32600, method: -32601, params: -32602, internal: -32603 };

class RpcError extends Error {
  readonly code: number;

  constructor(kind: keyof typeof CODE, message: string) {
    super(message);
    this.code = CODE[kind];
  }
}

function requestOf(line: string): Request {
  if (line.length > MAX_REQUEST_LENGTH)
    throw new RpcError("request", `A request may have ${formatBytes(MAX_REQUEST_LENGTH)} at most.`);
  try {
    return JSON.parse(line) ?? {};
  } catch (error) {
    throw new RpcError("parse", errorText(error));
  }
}

function write(message: object, written?: () => void): void {
  process.stdout.write(lineOf({ jsonrpc: "2.0", ...message }), (error) => error || written?.());
}

export async function serveMcp(version: string): Promise<void> {
  const running = new Map<Id, AbortController>();
  const caller = new Caller();

  async function call(id: Id, { name, arguments: input, _meta }: Request["params"] = {}): Promise<void> {
    if (name !== TOOL.name) throw new RpcError("params", `There is no tool "${name}".`);
    const stopper = new AbortController();
    running.set(id, stopper);
    const { text, isError, settle } = await caller.call(input, _meta ?? {}, stopper.signal);
    running.delete(id);
    if (stopper.signal.aborted) return settle?.(false);
    write({ id, result: { content: [{ type: "text", text }], isError } }, () => settle?.(true));
  }

  function resultOf(method: string, { protocolVersion = "", clientInfo }: Request["params"] = {}): object {
    if (method === "ping") return {};
    if (method === "tools/list") return { tools: [TOOL] };
    if (method !== "initialize") throw new RpcError("method", `There is no method "${method}".`);
    if (typeof clientInfo?.name === "string") caller.name = clientInfo.name;
    return {
      protocolVersion: VERSIONS.includes(protocolVersion) ? protocolVersion : VERSIONS[0],
      capabilities: { tools: {} },
      serverInfo: { name: "pi-inbox", version },
      instructions: INSTRUCTIONS,
    };
  }

  async function handle(line: string): Promise<void> {
    let id: Id | undefined;
    try {
      const request = requestOf(line);
      const { jsonrpc, method } = request;
      const params = request.params ?? {};
      if (["string", "number"].includes(typeof request.id)) id = request.id;
      if (jsonrpc !== "2.0" || typeof method !== "string" || id !== request.id) {
        throw new RpcError(
          "request",
          'A request is an object with "jsonrpc": "2.0", a method, and a string or number as its id.',
        );
      }
      if (method === "notifications/cancelled") running.get(params.requestId ?? "")?.abort();
      if (id === undefined) return;
      if (method === "tools/call") await call(id, params);
      else write({ id, result: resultOf(method, params) });
    } catch (error) {
      write({
        id: id ?? null,
        error: { code: error instanceof RpcError ? error.code : CODE.internal, message: errorText(error) },
      });
    }
  }

  // The client has gone, and our input ends next.
  process.stdout.on("error", () => {});
  onLines(process.stdin, (line) => line.trim() && handle(line), MAX_REQUEST_LENGTH);
  await once(process.stdin, "end");
  caller.stopWaiting();
}
