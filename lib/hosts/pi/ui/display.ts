// Mail on screen: a banner for each message and its first lines, with the rest on pi's expand key.
import { type ExtensionAPI, getMarkdownTheme, keyText, type ToolDefinition } from "@earendil-works/pi-coding-agent";
import { Box, Markdown, Text, type TUI } from "@earendil-works/pi-tui";
import { parsePart, partsOf } from "../../../message/envelope.ts";
import { parseHeaders } from "../../../message/headers.ts";
import { clean, clip, factLine, plural } from "../../../message/text.ts";
import { parseEnvelope } from "../../../sources/orca/envelope.ts";
import { textOf } from "../../../transcripts/pi.ts";
import { reloadState } from "../reload-state.ts";
import type { Scope } from "../scope.ts";

/** The custom message type of mail that is stored in the middle of a run. */
export const MAIL_TYPE = "inbox-monitor";

interface Shown {
  banner: string;
  /** The front matter, as it was written. */
  headers: string;
  body: string;
  previewLines: number;
}

const PREVIEW_LINES = 6;
const PREVIEW_LINE_LENGTH = 240;

function bannerOf(...facts: (string | undefined)[]): string {
  return clip(factLine(...facts), PREVIEW_LINE_LENGTH);
}

function shownAs(part: string): Shown[] {
  const file = parsePart(part);
  if (file) {
    const { headers, body } = parseHeaders(file.body);
    const banner = bannerOf(file.title, headers.from && `from ${headers.from}`, headers.subject);
    return [{ banner, headers: file.body.slice(0, file.body.length - body.length), body, previewLines: PREVIEW_LINES }];
  }
  return parseEnvelope(part).map(({ type, status, subject, from, body, payload }) => ({
    banner: bannerOf(type, status?.toUpperCase(), subject, from && `from ${from}`),
    headers: "",
    body: [body, payload].filter(Boolean).join("\n"),
    previewLines: 0,
  }));
}

/** A code span shows a sender's text as it is: no link, emphasis or comment can hide or restyle any of it. */
function literal(text: string): string {
  if (text.trim() === "") return "";
  const fence = "`".repeat((text.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length), 0) + 1);
  return `${fence} ${text} ${fence}`;
}

function preview({ headers, body, previewLines }: Shown): string[] {
  const all = body === "" ? [] : body.split("\n");
  const shown = all.slice(0, previewLines).map((line) => clip(line, PREVIEW_LINE_LENGTH));
  const cut = all.filter((line, index) => line !== shown[index]).length;
  const hidden = cut > 0 ? plural(cut, "more line") : headers && "headers";
  return [...shown.map(literal), ...(hidden ? [`… ${hidden} (${keyText("app.tools.expand")})`] : [])];
}

function markdownOf(shown: Shown, expanded: boolean): string {
  const lines = expanded ? `${shown.headers}${shown.body}`.split("\n").map(literal) : preview(shown);
  return [`📬 **${literal(shown.banner)}**`, ...lines.map((line) => `> ${line}`)].join("\n");
}

/** Undefined if the text is not a delivery. */
function mailAsMarkdown(text: string, expanded: boolean): string | undefined {
  const messages = partsOf(text).flatMap(shownAs);
  return messages.length > 0 ? messages.map((shown) => markdownOf(shown, expanded)).join("\n\n") : undefined;
}

/** The answer to a question is shown like any other mail. */
export const renderInboxResult: ToolDefinition["renderResult"] = ({ content }, { expanded }, theme) => {
  const markdown = mailAsMarkdown(textOf(content), expanded);
  if (markdown) return new Markdown(markdown, 0, 0, getMarkdownTheme());
  return new Text(theme.fg("toolOutput", clean(textOf(content))), 0, 0);
};

/** Called at load, because pi draws a resumed or reloaded conversation before `session_start`. */
export function registerDisplay(pi: ExtensionAPI): void {
  pi.registerMarkdownTransformer(
    (markdown, { messageType }) =>
      (messageType === "user" && mailAsMarkdown(markdown, reloadState().expanded)) || markdown,
  );
  pi.registerMessageRenderer(MAIL_TYPE, ({ content }, { expanded }, theme) => {
    const box = new Box(1, 1, (text) => theme.bg("userMessageBg", text));
    box.addChild(new Markdown(mailAsMarkdown(textOf(content), expanded) ?? "", 0, 0, getMarkdownTheme()));
    return box;
  });
}

/** pi does not redraw user messages on its expand key, so we do. A widget is the only way to get hold of the screen. */
export function followExpandKey(scope: Scope): void {
  const { ui, mode } = scope.ctx;
  if (mode !== "tui") return;
  let screen: TUI | undefined;
  ui.setWidget("inbox", (tui) => {
    screen = tui;
    return { render: () => [], invalidate: () => {} };
  });
  ui.setWidget("inbox", undefined);
  ui.onTerminalInput(() => {
    scope.after(0, () => {
      if (ui.getToolsExpanded() === reloadState().expanded) return;
      reloadState().expanded = ui.getToolsExpanded();
      screen?.invalidate();
      screen?.requestRender();
    });
    return undefined;
  });
}
