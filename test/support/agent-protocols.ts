// The wire formats of Claude Code's and Codex's providers, for the scripted model.

const textsIn = (content) =>
  typeof content === "string"
    ? content
    : (content ?? []).map((block) => block.text ?? textsIn(block.content)).join("\n");

/** Both programs put hook context and reminders in messages of their own, so `last` is all since the model last spoke. */
function summary(messages, tools) {
  const recent = messages.slice(messages.findLastIndex(({ role }) => role === "assistant") + 1);
  const join = (some) => some.map(({ text }) => text).join("\n");
  return {
    text: join(messages),
    last: join(recent),
    role: recent.some(({ role }) => role === "tool") ? "tool" : "user",
    tools,
  };
}

const events = (list) => list.map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`).join("");

export const anthropic = {
  parse: (body) => ({
    agent: "claude",
    ...summary(
      body.messages.map(({ role, content }) => ({
        role: Array.isArray(content) && content.some(({ type }) => type === "tool_result") ? "tool" : role,
        text: textsIn(content),
      })),
      (body.tools ?? []).map(({ name }) => name),
    ),
  }),
  stream({ text, calls }, request, newId) {
    const nameOf = (tool) =>
      request.tools.find((name) => name.endsWith(`__${tool}`)) ?? (tool === "bash" ? "Bash" : tool);
    const blocks = calls?.map(([tool, input]) => [
      { type: "tool_use", id: newId(), name: nameOf(tool), input: {} },
      { type: "input_json_delta", partial_json: JSON.stringify(input) },
    ]) ?? [
      [
        { type: "text", text: "" },
        { type: "text_delta", text },
      ],
    ];
    const usage = { input_tokens: 100, output_tokens: 1 };
    return events([
      {
        type: "message_start",
        message: { id: newId(), type: "message", role: "assistant", model: "m", content: [], usage },
      },
      ...blocks.flatMap(([content_block, delta], index) => [
        { type: "content_block_start", index, content_block },
        { type: "content_block_delta", index, delta },
        { type: "content_block_stop", index },
      ]),
      { type: "message_delta", delta: { stop_reason: calls ? "tool_use" : "end_turn" }, usage },
      { type: "message_stop" },
    ]);
  },
};

export const responses = {
  parse: (body, headers) => ({
    agent: "codex",
    ...summary(
      body.input.map(({ type, role, content, output }) => ({
        role: type.endsWith("_output") ? "tool" : (role ?? "assistant"),
        text: textsIn(content ?? output),
      })),
      /thread_title/.test(headers["x-codex-turn-metadata"])
        ? []
        : (body.tools ?? []).map(({ name, type }) => name ?? type),
    ),
  }),
  stream({ text, calls }, _request, newId) {
    const callOf = ([name, input, namespace]) => ({
      type: "function_call",
      call_id: newId(),
      name: name === "bash" ? "exec_command" : name,
      namespace: name === "inbox" ? "mcp__pi_inbox" : namespace,
      arguments: JSON.stringify(name === "bash" ? { cmd: input.command } : input),
    });
    const items = calls?.map(callOf) ?? [
      { type: "message", role: "assistant", id: newId(), content: [{ type: "output_text", text }] },
    ];
    const response = { id: newId() };
    return events([
      { type: "response.created", response },
      ...items.map((item) => ({ type: "response.output_item.done", item })),
      { type: "response.completed", response },
    ]);
  },
};
