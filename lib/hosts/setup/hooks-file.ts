// Reads and edits the `hooks` of a settings file, which have the same shape in Claude Code and in Codex.
import { type Change, rewrite } from "./change.ts";
import { readJson, unreadable } from "./installer.ts";

export interface Handler {
  type: "command";
  command: string;
  timeout?: number;
  async?: boolean;
}

type Hooks = Record<string, { hooks?: Handler[] }[]>;

export interface PlacedHandler {
  event: string;
  handler: Handler;
  /** The handler's position as `<group>:<index>`, by which Codex remembers that the user trusts the handler. */
  place: string;
}

/** Whether a handler only runs `pi-inbox hook`. A command line that does anything else as well is the user's own. */
function isOurs(handler: Handler | undefined): boolean {
  const command = handler?.command ?? "";
  const unquoted = command.replace(/\\'|'[^']*'|"[^"]*"/g, "");
  return /\bpi-inbox(\.mjs|\.cmd)?["']? hook( [\w-]+)*\s*$/.test(command) && !/[;&|\n]/.test(unquoted);
}

function read(path: string): { hooks?: Hooks } {
  const file = readJson<{ hooks: Hooks }>(path);
  const isGroup = (group: Hooks[string][number]): boolean => !!group && Array.isArray(group.hooks ?? []);
  const isSound = Object.values(file.hooks ?? {}).every((groups) => Array.isArray(groups) && groups.every(isGroup));
  if (!isSound || Array.isArray(file.hooks)) throw unreadable(path, '"hooks" must map each event to a list of groups');
  return file;
}

export function ourHandlers(path: string): PlacedHandler[] {
  return Object.entries(read(path).hooks ?? {}).flatMap(([event, groups]) =>
    groups.flatMap(({ hooks = [] }, group) =>
      hooks.flatMap((handler, index) => (isOurs(handler) ? { event, handler, place: `${group}:${index}` } : [])),
    ),
  );
}

/**
 * The edit that makes `wanted` our only handlers, or undefined if no edit is needed. Each handler replaces an older one
 * of ours or goes last, so that the user's own handlers keep their positions.
 */
export function hooksEdit(
  path: string,
  wanted: Record<string, Handler>,
): Pick<Change, "make" | "file" | "lines"> | undefined {
  const file = read(path);
  const hooks: Hooks = {};
  for (const event of new Set([...Object.keys(file.hooks ?? {}), ...Object.keys(wanted)])) {
    const unplaced = [wanted[event] ?? []].flat();
    const before = file.hooks?.[event] ?? [];
    const groups = before.flatMap((group) => {
      if (!group.hooks?.some(isOurs)) return group;
      const kept = group.hooks.flatMap((handler) => (isOurs(handler) ? unplaced.splice(0) : handler));
      return kept.length > 0 ? { ...group, hooks: kept } : [];
    });
    if (unplaced.length > 0) groups.push({ hooks: unplaced });
    if (groups.length > 0 || before.length === 0) hooks[event] = groups;
  }
  if (JSON.stringify(hooks) === JSON.stringify(file.hooks ?? {})) return undefined;
  const ours = Object.entries(wanted).map(([event, handler]) => [event, [{ hooks: [handler] }]]);
  return {
    make: () => rewrite(path, `${JSON.stringify({ ...read(path), hooks }, null, 2)}\n`),
    file: path,
    lines: ours.length > 0 ? JSON.stringify({ hooks: Object.fromEntries(ours) }, null, 2) : undefined,
  };
}
