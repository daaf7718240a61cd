// A scripted model on loopback, for every agent.
//
// A script maps a request to { text }, { calls: [[tool, arguments], ...] } or { status }, or to nothing for the default:
// a last message with the line `CALL <json>` makes those calls, one with HOLD waits for release(), the rest get "ok".
import { once } from "node:events";
import { createServer } from "node:http";
import { text as readText } from "node:stream/consumers";
import { anthropic, responses } from "./agent-protocols.ts";

const contentOf = ({ content }) =>
  Array.isArray(content) ? content.map((block) => block.text).join("\n") : (content ?? "");

export const callPrompt = (...calls) => `CALL ${JSON.stringify(calls)}`;

export async function startModel() {
  let callCount = 0;
  const model = {
    requests: [],
    held: [],
    /** Long runs turn this off, since each request holds the whole conversation. */
    keepRequests: true,
    script: (_request) => undefined,
    release: () => {
      for (const resolve of model.held.splice(0)) resolve();
    },
    hold: () => new Promise((resolve) => model.held.push(resolve)),
    /** The requests whose newest message has this text. */
    about: (text) => model.requests.filter((request) => request.last.includes(text)),
    close: () => {
      server.closeAllConnections();
      server.close();
    },
  };

  async function answerTo(request) {
    const scripted = await model.script(request);
    if (scripted || request.role !== "user" || request.tools.length === 0) return scripted || { text: "ok" };
    if (/\bHOLD\b/.test(request.last.replace(/^CALL [^\n]*/m, ""))) await model.hold();
    const calls = /^CALL ([^\n]*)/m.exec(request.last);
    return calls ? { calls: JSON.parse(calls[1]) } : { text: "ok" };
  }

  /** An agent other than pi has its name in the URL, and may add messages of its own after ours. */
  function parse(raw, at, agent = "pi") {
    const body = JSON.parse(raw);
    const texts = body.messages.map(contentOf);
    const spokeAt = Math.max(
      0,
      body.messages.findLastIndex(({ role }) => role === "assistant"),
    );
    const recent = body.messages.slice(agent === "pi" ? -1 : spokeAt + 1);
    return {
      agent,
      at,
      raw,
      system: texts[0],
      cwd: /<cwd>\n(.*)\n/.exec(texts[0])?.[1],
      text: texts.slice(1).join("\n"),
      last: recent.map(contentOf).join("\n"),
      role: recent.some(({ role }) => role === "tool") ? "tool" : recent.at(-1)?.role,
      roles: body.messages.map((message) => message.role),
      tools: (body.tools ?? []).map((tool) => tool.function.name),
    };
  }

  const server = createServer(async (incoming, response) => {
    const raw = await readText(incoming).catch(() => undefined);
    if (!raw) return void response.writeHead(404).end();
    const at = performance.timeOrigin + performance.now();
    const protocol = { "/v1/messages": anthropic, "/v1/responses": responses }[incoming.url.split("?")[0]];
    if (!protocol && !incoming.url.endsWith("/chat/completions")) return void response.writeHead(404).end();
    const request = protocol
      ? { at, raw, ...protocol.parse(JSON.parse(raw), incoming.headers) }
      : parse(raw, at, /^\/v1\/(\w+)\/chat/.exec(incoming.url)?.[1]);
    const send = (stream) => response.writeHead(200, { "content-type": "text/event-stream" }).end(stream);
    const newId = () => `call_${++callCount}`;
    // A request for a title quotes the prompt, and is no part of the conversation.
    const isForTitle = request.agent !== "pi" && request.tools.length === 0;
    request.authorization = incoming.headers.authorization;
    if (model.keepRequests && !isForTitle) model.requests.push(request);
    const { text, calls, status, finish, tokens = 100 } = isForTitle ? { text: "title" } : await answerTo(request);
    if (status) {
      response.writeHead(status, { "content-type": "application/json" });
      response.end(JSON.stringify({ error: { message: `scripted failure ${status}` } }));
      return;
    }
    if (protocol) return void send(protocol.stream({ text, calls }, request, newId));
    // opencode 2 calls its `bash` tool `shell`.
    const toolCalls = calls?.map(([name, args], index) => ({
      index,
      id: newId(),
      type: "function",
      function: {
        name: name === "bash" && !request.tools.includes(name) && request.tools.includes("shell") ? "shell" : name,
        arguments: JSON.stringify(name === "bash" && request.agent !== "pi" ? { description: "Run", ...args } : args),
      },
    }));
    const chunks = [
      { choices: [{ index: 0, delta: { role: "assistant", content: text, tool_calls: toolCalls } }] },
      {
        choices: [{ index: 0, delta: {}, finish_reason: finish ?? (calls ? "tool_calls" : "stop") }],
        usage: { prompt_tokens: tokens, completion_tokens: 1 },
      },
    ];
    send(`${chunks.map((chunk) => `data: ${JSON.stringify(chunk)}\n\n`).join("")}data: [DONE]\n\n`);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  model.url = `http://127.0.0.1:${server.address().port}/v1`;
  return model;
}
