// The taiji desktop app runs child sessions itself, and takes requests through a select dialog with a reserved title.
import { clip, parseObject } from "../../../message/text.ts";
import { SessionError, type SessionHost } from "../../../sources/children/requests.ts";

const TITLE = "\x00TAIJI_SESSION_MANAGER";
/** Outside taiji nobody answers. This is shorter than a tool call's own limit, so that the error can say so. */
const ANSWER_MS = 30_000;

type Select = (
  title: string,
  options: string[],
  limits: { timeout: number; signal: AbortSignal },
) => Promise<string | undefined>;

export function taijiHost(select: Select): SessionHost {
  return async (action, params, signal) => {
    const answer = await select(TITLE, [JSON.stringify({ action, params })], { timeout: ANSWER_MS, signal });
    if (answer === undefined) {
      throw new SessionError(
        "taiji did not answer.",
        'Outside the taiji app, the user must remove the setting "sessionHost".',
      );
    }
    const result = parseObject(answer);
    if (Object.keys(result).length > 0) return result;
    throw new SessionError(`taiji's answer is not a JSON object: ${clip(answer, 200)}`);
  };
}
