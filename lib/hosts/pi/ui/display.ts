// Has pi show mail as we draw it, whether it came as a prompt or in the middle of a run.
import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { Box, type Component, type TUI } from "@earendil-works/pi-tui";
import { partsOf } from "../../../message/envelope.ts";
import { textOf } from "../../../transcripts/pi.ts";
import { reloadState } from "../reload-state.ts";
import type { Scope } from "../scope.ts";
import { drawMail, type Palette } from "./draw.ts";

/** The custom message type of mail that is stored in the middle of a run. */
export const MAIL_TYPE = "inbox-monitor";

/** For a conversation that pi draws before the session has started. */
const PLAIN: Palette = { fg: (_, text) => text, bold: (text) => text };

/** By the end of a delivery, which has its id. pi gives a live message no time. */
const firstDrawn = new Map<string, number>();

export function storedAtOf(delivery: string, timestamp = ""): number {
  const key = delivery.slice(-20);
  if (!firstDrawn.has(key)) firstDrawn.set(key, Date.parse(timestamp) || Date.now());
  return firstDrawn.get(key) ?? 0;
}

/** A component that draws again only when the width or the theme changes. */
export function drawn(linesAt: (width: number) => readonly string[]): Component {
  let cache: { width: number; lines: string[] } | undefined;
  return {
    render: (width) => {
      if (cache?.width !== width) cache = { width, lines: [...linesAt(width)] };
      return cache.lines;
    },
    invalidate: () => {
      cache = undefined;
    },
  };
}

/** A prompt can only be replaced by Markdown. In a code span, a line that we have drawn stays as it is. */
function codeSpan(line: string): string {
  const fence = "`".repeat((line.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length), 0) + 1);
  return line && `${fence} ${line} ${fence}`;
}

/** Called at load, because pi draws a resumed or reloaded conversation before `session_start`. */
export function registerDisplay(pi: ExtensionAPI): void {
  pi.registerMarkdownTransformer((markdown, { messageType, availableWidth: width, timestamp }) => {
    if (messageType !== "user" || partsOf(markdown).length === 0) return markdown;
    const { palette = PLAIN, expanded: isExpanded } = reloadState();
    const lines = drawMail(markdown, storedAtOf(markdown, timestamp), { width, palette, isExpanded });
    return lines.map(codeSpan).join("\n") || markdown;
  });
  pi.registerMessageRenderer(MAIL_TYPE, ({ content, timestamp }, { expanded: isExpanded }, palette) => {
    const box = new Box(1, 1, (text) => palette.bg("userMessageBg", text));
    box.addChild(drawn((width) => drawMail(textOf(content), timestamp, { width, palette, isExpanded })));
    return box;
  });
}

/** pi tells prompts of neither the theme nor its expand key, so we do. A widget is the only way to reach the screen. */
export function followScreen(scope: Scope): void {
  const { ui, mode } = scope.ctx;
  if (mode !== "tui") return;
  const state = reloadState();
  let screen: TUI | undefined;
  ui.setWidget("inbox", (tui) => {
    screen = tui;
    return drawn(() => []);
  });
  ui.setWidget("inbox", undefined);
  const redraw = (): void => {
    state.expanded = ui.getToolsExpanded();
    screen?.invalidate();
    screen?.requestRender();
  };
  state.palette = ui.theme;
  if (firstDrawn.size > 0) redraw();
  ui.onTerminalInput(() => {
    scope.after(0, () => ui.getToolsExpanded() === state.expanded || redraw());
    return undefined;
  });
}
