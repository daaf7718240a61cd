// Draws each call of our tools as one line. pi's expand key shows the parameters and the JSON.
import type { ExtensionAPI, ToolDefinition } from "@earendil-works/pi-coding-agent";
import { Text, visibleWidth } from "@earendil-works/pi-tui";
import { partsOf } from "../../../message/envelope.ts";
import { clean, describeSpent, factLine, parseObject, plural } from "../../../message/text.ts";
import { textOf } from "../../../transcripts/pi.ts";
import { SESSION_TOOLS } from "../tools/sessions.ts";
import { drawn, storedAtOf } from "./display.ts";
import { cutTo, drawMail } from "./draw.ts";

type Renderers = Pick<ToolDefinition, "renderCall" | "renderResult">;
/** The parameters as the model gave them, which may be half streamed or of the wrong type. */
type Args = Record<string, unknown>;

interface SessionResult {
  error: string;
  hint: string;
  status: string;
  doing: string;
  seconds: number;
  tokens: number;
  cost: number;
  modelId: string;
  sessions: { label: string; status: string }[];
  messages: unknown[];
}

function firstText(...values: unknown[]): string {
  return values.find((value): value is string => typeof value === "string" && value !== "") ?? "";
}

function renderers(
  callOf: (args: Args) => [title: string, target: string, text: string],
  summaryOf: (result: string) => string,
): Renderers {
  return {
    renderCall: (raw, theme, { expanded }) => {
      const args = (raw ?? {}) as Args;
      const [title, target, text] = callOf(args);
      const arrow = (width: number): string => target && ` → ${theme.fg("accent", cutTo(target, width / 3))}`;
      const head = (width: number): string => theme.fg("toolTitle", theme.bold(cutTo(title, width / 2))) + arrow(width);
      const fields = Object.entries(args).map(([name, value]) => clean(`${name}: ${value}`));
      return drawn((width) =>
        expanded
          ? [head(width), ...new Text(theme.fg("toolOutput", fields.join("\n")), 2, 0).render(width)]
          : [`${head(width)}  ${theme.fg("toolOutput", cutTo(text, width - visibleWidth(head(width)) - 2))}`],
      );
    },
    renderResult: ({ content }, { expanded: isExpanded }, palette, { isError }) => {
      const result = textOf(content);
      const text = palette.fg(isError ? "error" : "muted", clean(isExpanded ? result : summaryOf(result)));
      return drawn((width) => {
        const isMail = partsOf(result).length > 0;
        const mail = isMail ? drawMail(result, storedAtOf(result), { width, palette, isExpanded }) : [];
        return mail.length > 0 ? mail : new Text(text, 2, 0).render(width);
      });
    },
  };
}

const INBOX = renderers(
  ({ action, to, subject, message }) => [`inbox ${firstText(action)}`, firstText(to), firstText(subject, message)],
  // The summary leaves out ids, and the advice that is meant only for the model.
  (result) =>
    result
      .replace(/\(id \S+, /g, "(")
      .replace(/ Its id is \S+ |; do not ask again\.$/g, (said) => (said.startsWith(";") ? "." : " ")),
);

function sessionSummary(json: string): string {
  const {
    error,
    hint,
    status,
    doing,
    seconds,
    tokens = 0,
    cost = 0,
    modelId,
    sessions,
    messages,
  } = parseObject<SessionResult>(json);
  if (!json.startsWith("{")) return json;
  if (error) return [error, hint].filter(Boolean).join(" ");
  if (sessions) return factLine(...sessions.map(({ label, status }) => `${label} (${status})`)) || "no children";
  if (messages) return plural(messages.length, "message");
  const spent = seconds !== undefined && describeSpent({ ms: seconds * 1000, tokens, cost });
  return factLine(status, spent || modelId, doing) || "done";
}

/**
 * Registers how our tools are drawn. Call this at load, so that the calls in a resumed conversation are drawn in this way
 * too.
 */
export function registerToolLines(pi: ExtensionAPI): void {
  pi.registerToolRenderer((name, next) => {
    const verb = SESSION_TOOLS.get(name);
    if (!verb) return name === "inbox" ? INBOX : next();
    return renderers(
      ({ label, sessionId, prompt }) => [`session ${verb}`, firstText(label, sessionId), firstText(prompt)],
      sessionSummary,
    );
  });
}
