// The eight tools for child sessions. The tools are deferred, so a request carries them only once the model has looked them
// up.
import { type ExtensionContext, parseArgs, type ToolDefinition } from "@earendil-works/pi-coding-agent";
import { type Action, type Params, SessionError, type SessionHost, untilAborted } from "../../../children/requests.ts";
import { clip, errorText, oneLine } from "../../../message/text.ts";
import type { Scope } from "../scope.ts";

export interface Runner {
  call: SessionHost;
  /** Whether we run the children ourselves. If so, their results arrive as mail, and the tools have more parameters. */
  isLocal: boolean;
  /**
   * The words for a child in a question to the user. Throws for an unknown id, if the runner can tell that it is unknown.
   */
  describe(id: string): string;
}

interface SessionTool {
  name: string;
  action: Action;
  description: string;
  properties: Record<string, object>;
  required: string[];
}

export const THINKING_LEVELS = ["off", "minimal", "low", "medium", "high", "xhigh", "max"];
/** The time limit of a call, which is a little longer than taiji is given to answer. */
const CALL_MS = 65_000;
const CONFIRM_MS = 120_000;
const SEARCH_TOOL = "tool_search";

const text = (description: string): object => ({ type: "string", description });

function toolsFor(isLocal: boolean): SessionTool[] {
  const results = isLocal
    ? "Its result arrives by itself as a message: do not poll or sleep, just go on or end your turn."
    : "get_session_status tells when it is idle, and read_session_history gives its answer.";
  const onChild = (
    name: string,
    action: Action,
    description: string,
    more = {},
    required: string[] = [],
  ): SessionTool => ({
    name,
    action,
    description,
    properties: { sessionId: isLocal ? text("Id or label") : { type: "string" }, ...more },
    required: ["sessionId", ...required],
  });
  return [
    {
      name: "create_managed_session",
      action: "create",
      description: `Start a child session, a separate agent that works in parallel. It sees none of this conversation, so give it a complete prompt. ${results}`,
      properties: {
        cwd: text("Its folder; yours by default"),
        label: text("A short name"),
        prompt: text("Its first task"),
        ...(isLocal && {
          model: text("provider/id; yours by default"),
          thinking: text(THINKING_LEVELS.join(", ")),
          tools: { type: "array", items: { type: "string" }, description: "Some of your tools; all by default" },
        }),
      },
      required: [],
    },
    onChild(
      "send_to_session",
      "send",
      `Give a child session a prompt, and return at once. A busy child takes it next, and a stopped one is resumed. ${results}`,
      {
        prompt: { type: "string" },
        ...(isLocal && { urgent: { type: "boolean", description: "Reach a busy child at its next turn" } }),
      },
      ["prompt"],
    ),
    onChild(
      "read_session_history",
      "history",
      "Read the end of a child session's conversation. `truncated` says that it was cut.",
      {
        tailTurns: {
          type: "integer",
          minimum: 1,
          description: "Only this many of the last prompts, with their answers",
        },
      },
    ),
    {
      name: "list_my_sessions",
      action: "list",
      description: "List each child session of yours.",
      properties: {},
      required: [],
    },
    onChild(
      "get_session_status",
      "status",
      "Tell whether a child session is active, idle, stopped or archived, what it is doing, and its cost.",
    ),
    onChild(
      "abort_session",
      "abort",
      "Stop a child session's run and drop its queued prompts. The session stays usable.",
    ),
    onChild(
      "archive_session",
      "archive",
      "Put away a child session that is not running: end its process and compress its history. The user can restore it. Use this to clean up.",
    ),
    onChild(
      "delete_session",
      "delete",
      'Delete a child session, only when the user explicitly asks for deletion. For "clean up" and other vague requests, use archive_session. The user must confirm.',
    ),
  ];
}

/** Each tool's action, by its name. */
export const SESSION_TOOLS = new Map(toolsFor(true).map(({ name, action }) => [name, action]));

async function run(
  runner: Runner,
  action: Action,
  params: Params,
  stopped: AbortSignal,
  ctx: ExtensionContext,
): Promise<object> {
  if (action === "delete") {
    const question = `The agent wants to delete ${clip(oneLine(runner.describe(params.sessionId ?? "")), 200)}.`;
    const confirmed = await ctx.ui.confirm("Delete this child session?", question, {
      timeout: CONFIRM_MS,
      signal: stopped,
    });
    if (!confirmed)
      throw new SessionError("The user did not confirm, so nothing was deleted.", "Do not try again unasked.");
  }
  const signal = AbortSignal.any([stopped, AbortSignal.timeout(CALL_MS)]);
  return untilAborted(runner.call(action, params, signal), signal);
}

export function registerSessionTools(scope: Scope, runner: Runner): void {
  const { pi } = scope;
  const tools = toolsFor(runner.isLocal);
  for (const { name, action, description, properties, required } of tools) {
    pi.registerTool({
      name,
      label: name,
      description,
      exposure: "deferred",
      parameters: { type: "object", properties, required } as ToolDefinition["parameters"],
      execute: async (_callId, raw, signal, _onUpdate, ctx) => {
        const params = raw as Params;
        let terminate = false;
        const result = await run(runner, action, params, scope.signalWith(signal), ctx).catch((error) => {
          terminate = error.name === "LoopError";
          return { error: errorText(error), hint: (error as SessionError).hint, sessionId: params.sessionId };
        });
        return {
          content: [{ type: "text", text: JSON.stringify(result) }],
          details: result,
          isError: "error" in result,
          terminate,
        };
      },
    });
  }

  // pi's search tool is off by default, so we turn it on. If pi has no such tool, or the user has turned it off, our tools
  // have to be declared in every request.
  const chosen = [...(pi.getSettings?.().defaultTools ?? []), ...(parseArgs(process.argv.slice(2)).tools ?? [])];
  const isTurnedOff = chosen.findLast((entry) => entry.endsWith(SEARCH_TOOL)) === `-${SEARCH_TOOL}`;
  const canSearch = !isTurnedOff && pi.getAllTools().some(({ name }) => name === SEARCH_TOOL);
  pi.setActiveTools([
    ...new Set([...pi.getActiveTools(), ...(canSearch ? [SEARCH_TOOL] : tools.map(({ name }) => name))]),
  ]);
  if (!canSearch) return;
  pi.on("before_agent_start", ({ systemPromptOptions }) => {
    systemPromptOptions.sections.sessions = `To run child agents in parallel, ${SEARCH_TOOL} for "child session".`;
  });
}
