// The small part of MCP that one tool needs: JSON-RPC 2.0 on standard input and output, one message a line.
import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { MAX_MESSAGE_BYTES } from "../../message/message.ts";
import { errorText, formatBytes } from "../../message/text.ts";
import { TOOL } from "../../session/tool-schema.ts";
import { folderAt, resolvePath } from "../../store/files.ts";
import { lineOf, onLines } from "../../store/lines.ts";
import { type CallMeta, McpCaller } from "./caller.ts";
import { openProject } from "./project.ts";

type Id = string | number;

interface Response {
  message: object;
  settle?(isGiven: boolean): void;
}

interface RpcRequest {
  jsonrpc?: string;
  id?: Id;
  method?: string;
  /** A message that answers one of our own requests has either `result` or `error`. */
  result?: { roots?: unknown };
  error?: unknown;
  params?: {
    capabilities?: { roots?: object };
    protocolVersion?: string;
    clientInfo?: { name?: string };
    requestId?: Id;
    name?: string;
    arguments?: unknown;
    _meta?: CallMeta;
  };
}

/** The revision of MCP that has no `initialize`. Each request says who sends it, and each result says what kind it is. */
const STATELESS = "2026-07-28";
const META = "io.modelcontextprotocol/";
/** The revisions of MCP that have `initialize`, newest first. These revisions do not differ in anything that we use. */
const VERSIONS = ["2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"];
const PROGRESS_MS = 5000;
const MAX_REQUEST_LENGTH = 2 * MAX_MESSAGE_BYTES;
/** Some models see only these instructions until they look the tool up. */
const INSTRUCTIONS = "The inbox tool messages the user and sessions of any agent program, and replies to [inbox] mail.";
const CODE = { parse: -32700, request: -32600, method: -32601, params: -32602, internal: -32603, revision: -32022 };
/** A client that offers its folders has this long to name them. */
const ROOTS_MS = 3000;
const ROOTS_ID = "pi-inbox-roots";

class RpcError extends Error {
  readonly code: number;
  readonly data?: object;

  constructor(kind: keyof typeof CODE, message: string, data?: object) {
    super(message);
    this.data = data;
    this.code = CODE[kind];
  }
}

function parse(line: string): unknown {
  if (line.length > MAX_REQUEST_LENGTH)
    throw new RpcError("request", `A request may have ${formatBytes(MAX_REQUEST_LENGTH)} at most.`);
  try {
    return JSON.parse(line);
  } catch (error) {
    throw new RpcError("parse", errorText(error));
  }
}

function failure(id: Id | undefined, error: unknown): Response {
  const { code, data } = error instanceof RpcError ? error : { code: CODE.internal, data: undefined };
  return { message: { jsonrpc: "2.0", id: id ?? null, error: { code, message: errorText(error), data } } };
}

/** Resolves to whether the message was written. */
function write(message: object): Promise<boolean> {
  return new Promise((resolve) => process.stdout.write(lineOf(message), (error) => resolve(!error)));
}

class McpServer {
  readonly caller = new McpCaller();
  readonly #running = new Map<Id, AbortController>();
  readonly #info: object;

  /** The project that was named on the command line. */
  readonly #given?: string;
  #hasRoots = false;
  /** Settles once the client has named its folders, or has had the time to. */
  #roots?: { known: Promise<unknown>; named(): void };

  constructor(version: string, given?: string) {
    this.#info = { name: "pi-inbox", version };
    this.#given = given;
    this.caller.moveTo(given ?? openProject([]));
  }

  #askForRoots(): void {
    let named = (): void => {};
    const answered = new Promise<void>((resolve) => (named = resolve));
    this.#roots = { known: Promise.race([answered, sleep(ROOTS_MS, undefined, { ref: false })]), named };
    void write({ jsonrpc: "2.0", id: ROOTS_ID, method: "roots/list" });
  }

  async serve(line: string): Promise<void> {
    let parsed: unknown;
    try {
      parsed = parse(line);
    } catch (error) {
      return void write(failure(undefined, error).message);
    }
    const batch = Array.isArray(parsed) && parsed.length > 0 ? parsed : undefined;
    const all = await Promise.all((batch ?? [parsed]).map((request) => this.#answer(request ?? {})));
    const responses = all.flatMap((response) => response ?? []);
    const [first] = responses;
    const isGiven = !!first && (await write(batch ? responses.map(({ message }) => message) : first.message));
    for (const { settle } of responses) settle?.(isGiven);
  }

  async #answer(request: RpcRequest): Promise<Response | undefined> {
    const { jsonrpc, method } = request;
    const params = request.params ?? {};
    const id = ["string", "number"].includes(typeof request.id) ? request.id : undefined;
    if (id === ROOTS_ID && method === undefined) {
      if (request.result) this.caller.moveTo(openProject(request.result.roots));
      return void this.#roots?.named();
    }
    try {
      if (jsonrpc !== "2.0" || typeof method !== "string" || id !== request.id)
        throw new RpcError(
          "request",
          'A request is an object with "jsonrpc": "2.0", a method, and a string or number as its id.',
        );
      if (method === "notifications/cancelled") this.#running.get(params.requestId ?? "")?.abort();
      if (method === "initialize") this.#hasRoots = !!params.capabilities?.roots && !this.#given;
      if (this.#hasRoots && /^notifications\/(initialized|roots\/list_changed)$/.test(method)) this.#askForRoots();
      if (id === undefined) return undefined;
      const requested = params._meta?.[`${META}protocolVersion`];
      const supported = [STATELESS, ...VERSIONS];
      if (requested !== undefined && !supported.includes(String(requested)))
        throw new RpcError("revision", "This revision of the protocol is not supported.", { supported, requested });
      const { name } =
        params.clientInfo ?? (params._meta?.[`${META}clientInfo`] as { name?: string } | undefined) ?? {};
      if (typeof name === "string") this.caller.name = name;
      const { result, settle } =
        method === "tools/call"
          ? await this.#call(id, params)
          : { result: this.#resultOf(method, params), settle: undefined };
      const kind = requested ? { resultType: "complete" } : {};
      return result && { message: { jsonrpc, id, result: { ...result, ...kind } }, settle };
    } catch (error) {
      return failure(id, error);
    }
  }

  #resultOf(method: string, { protocolVersion = "" }: RpcRequest["params"] = {}): object {
    const about = { capabilities: { tools: {} }, instructions: INSTRUCTIONS };
    const uncached = { ttlMs: 0, cacheScope: "private" };
    if (method === "ping") return {};
    if (method === "tools/list") return { tools: [this.caller.tool], ...uncached };
    if (method === "server/discover")
      return { supportedVersions: [STATELESS], ...about, ...uncached, _meta: { [`${META}serverInfo`]: this.#info } };
    if (method !== "initialize") throw new RpcError("method", `There is no method "${method}".`);
    return {
      protocolVersion: VERSIONS.includes(protocolVersion) ? protocolVersion : VERSIONS[0],
      serverInfo: this.#info,
      ...about,
    };
  }

  /** Runs a call of the tool. If the call is cancelled, there is no result, and any mail that the call took goes back. */
  async #call(id: Id, params: RpcRequest["params"] = {}): Promise<{ result?: object } & Pick<Response, "settle">> {
    const { name, arguments: input, _meta } = params;
    if (name !== TOOL.name) throw new RpcError("params", `There is no tool "${name}".`);
    const stopper = new AbortController();
    const { progressToken } = _meta ?? {};
    const progress = { progressToken, progress: 0, message: "waiting" };
    const tell = (): void => {
      progress.progress++;
      void write({ jsonrpc: "2.0", method: "notifications/progress", params: progress });
    };
    const timer = progressToken === undefined ? undefined : setInterval(tell, PROGRESS_MS);
    const onProgress = timer && ((line: string): void => void Object.assign(progress, { message: line }));
    this.#running.set(id, stopper);
    await this.#roots?.known;
    const { text, isError, settle } = await this.caller
      .call(input, _meta ?? {}, { signal: stopper.signal, onProgress })
      .finally(() => {
        clearInterval(timer);
        this.#running.delete(id);
      });
    if (stopper.signal.aborted) settle?.(false);
    return stopper.signal.aborted ? {} : { result: { content: [{ type: "text", text }], isError }, settle };
  }
}

export async function serveMcp(version: string, project?: string): Promise<void> {
  const folder = project && folderAt(resolvePath(".", project));
  if (project !== undefined && !folder) throw new Error(`There is no folder "${project}".`);
  const server = new McpServer(version, folder);
  const serving = new Set<Promise<void>>();
  const serve = (line: string): void => {
    const served = server.serve(line).finally(() => serving.delete(served));
    serving.add(served);
  };
  // A failed write means that the client has gone. We ignore the error, since our input is about to end.
  process.stdout.on("error", () => {});
  onLines(process.stdin, (line) => line.trim() && serve(line), MAX_REQUEST_LENGTH);
  await once(process.stdin, "end");
  server.caller.stopWaiting();
  await Promise.all(serving);
  await server.caller.close();
}
