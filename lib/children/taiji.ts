// The taiji desktop app runs child sessions itself, and takes requests through a select dialog with a reserved title.
import { clip, parseObject } from "../message/text.ts";
import { resolvePath } from "../store/files.ts";
import { bounded, type History } from "./history.ts";
import { SessionError, type SessionHost } from "./requests.ts";

const TITLE = "\x00TAIJI_SESSION_MANAGER";
/**
 * How long we wait for taiji's answer, which never comes outside that app. The wait is shorter than a tool call's own
 * limit, so that our error can name the likely cause.
 */
const ANSWER_MS = 60_000;

type Select = (
  title: string,
  options: string[],
  limits: { timeout: number; signal: AbortSignal },
) => Promise<string | undefined>;

function boundedHistory(result: Partial<History>): History {
  const messages = (result.messages ?? []).map((message) => ({
    role: message?.role,
    content: typeof message?.content === "string" ? message.content : JSON.stringify(message?.content ?? ""),
  }));
  return { ...result, ...bounded({ messages, truncated: result.truncated === true }) };
}

/**
 * Returns a host that passes each request to taiji. A relative `cwd` is resolved first, because the app does not know
 * the folder that it starts from.
 */
export function taijiHost(select: Select, project: string): SessionHost {
  return async (action, given, signal) => {
    const params = { ...given, cwd: given.cwd && resolvePath(project, given.cwd) };
    const answer = await select(TITLE, [JSON.stringify({ action, params })], { timeout: ANSWER_MS, signal });
    if (answer === undefined) {
      throw new SessionError(
        "taiji did not answer.",
        'Outside the taiji app, the user must remove the setting "sessionHost".',
      );
    }
    const result = parseObject(answer);
    if (action === "history" && Array.isArray(result.messages)) return boundedHistory(result);
    if (Object.keys(result).length > 0) return result;
    throw new SessionError(`taiji's answer is not a JSON object: ${clip(answer, 200)}`);
  };
}
