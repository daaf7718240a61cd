// A call of the `inbox` tool from another process, to which an error is a result like any other.
import type { Mailbox } from "../mailbox/mailbox.ts";
import type { AskOptions } from "../mailbox/talking/questions.ts";
import { runTool } from "../mailbox/talking/tool.ts";
import { errorText } from "../message/text.ts";

export interface CallResult {
  text: string;
  isError?: boolean;
  /** The text is an answer, claimed under this id. */
  delivery?: string;
}

export function callTool(mailbox: Mailbox, input: unknown, options: AskOptions): Promise<CallResult> {
  return runTool(mailbox, input, options).catch((error) => ({ text: errorText(error), isError: true }));
}
