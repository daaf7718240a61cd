// Makes pi show mail as we draw it, whether the mail came as a prompt or in the middle of a run.
import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { Box, type Component, type TUI } from "@earendil-works/pi-tui";
import { partsOf } from "../../../message/envelope.ts";
import { textOf } from "../../../transcripts/pi.ts";
import { reloadState } from "../reload-state.ts";
import type { Scope } from "../scope.ts";
import { drawMail, type Palette } from "./draw.ts";

/** The custom message type of mail that is stored in the middle of a run. */
export const MAIL_TYPE = "inbox-monitor";

/** The palette without colours, for a conversation that pi draws before the session has started. */
const PLAIN: Palette = { fg: (_, text) => text, bold: (text) => text };

/**
 * When each delivery was first drawn, since pi gives a live message no time. The key is the end of the text, which has
 * the id.
 */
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

/**
 * Wraps a line in a code span. pi lets us replace a prompt only with Markdown, and a code span keeps our drawn line as it
 * is.
 */
function codeSpan(line: string): string {
  const fence = "`".repeat((line.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length), 0) + 1);
  return line && `${fence} ${line} ${fence}`;
}

/**
 * Registers how mail is drawn. Call this at load, because pi draws a resumed or reloaded conversation before
 * `session_start`.
 */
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

/**
 * Tracks the theme and the expand key, which pi does not pass to the code that draws a prompt. We add a widget for a
 * moment, because that is the only way to get hold of the screen in order to redraw it.
 */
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
