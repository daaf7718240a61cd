// The plugin that opencode 2 loads in its server, which alone can add a tool and see prompts and tool calls. That server is a
// background service for all terminals and headless runs. The plugin passes each event to the terminal that shows its
// conversation, if one does.
import { causeOf } from "../../../message/text.ts";
import type { SessionEvent } from "../../../session/events.ts";
import { TOOL } from "../../../session/tool-schema.ts";
import { connectToTerminals } from "../channel.ts";
import type { ServerApi } from "./api.ts";

async function setup({ session, tool, shell }: ServerApi): Promise<void> {
  const ask = connectToTerminals(async (sessionID) => (await session.get({ sessionID })).parentID);
  /**
   * Asks the terminal for mail, and adds the mail to the conversation as a message of its own. Mail cannot go into a
   * tool's result, since opencode cuts the end off a long result after every hook has run.
   */
  const addMail = async (sessionID: string, event: SessionEvent): Promise<void> => {
    const { text = "", delivery } = await ask(sessionID, event);
    if (!delivery) return;
    await session
      .synthetic({ sessionID, text, description: "Mail", resume: false })
      .catch((error) => ask(sessionID, { type: "refused", delivery, reason: causeOf(error) }));
  };
  /**
   * The tool calls whose commands have yet to start. opencode does not say which conversation a new shell is for, so we
   * match the shell to one of these calls by its command.
   */
  const starting = new Map<string, { command: unknown; mailbox: string }>();

  await tool.transform((tools) =>
    tools.add({
      name: TOOL.name,
      description: TOOL.description,
      input: TOOL.inputSchema,
      // In code mode a script would get the result, and the conversation would have no receipt for an answer.
      options: { codemode: false },
      async execute(input, { sessionID, signal }) {
        const { text = "The mailbox is not running.", isError } = await ask(sessionID, { type: "call", input }, signal);
        if (isError) throw new Error(text);
        // opencode does not cut a result whose metadata already has `truncated`.
        return { content: text, metadata: { truncated: false } };
      },
    }),
  );
  await session.hook("prompt", ({ sessionID, prompt }) => addMail(sessionID, { type: "prompt", text: prompt.text }));
  await tool.hook("execute.before", async ({ sessionID, id, tool: name, input }) => {
    const { command } = input ?? {};
    const { session: mailbox = "none" } = await ask(sessionID, { type: "tool started", name, input: { command } });
    if (command) starting.set(sessionID + id, { command, mailbox });
  });
  await shell.hook("create.before", async ({ command, env }) => {
    const calls = [...starting].filter(([, call]) => call.command === command);
    const [mailbox = "none", another] = new Set(calls.map(([, call]) => call.mailbox));
    env.PI_INBOX_SESSION = another ? "none" : mailbox;
    if (!another) starting.delete(calls[0]?.[0] ?? "");
  });
  await tool.hook("execute.after", async ({ sessionID, id, status }) => {
    starting.delete(sessionID + id);
    if (status === "completed") await addMail(sessionID, { type: "tool ended" });
  });
}

export default { id: "pi-inbox", setup };
