// Claude Code's two shims. The shim for the plugin's mod finds out what the mod cannot, since a mod has no Node. The shim
// for the command hook turns the hook's input into events.
import { readFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import type { Owner } from "../../delivery/source.ts";
import { parseObject } from "../../message/text.ts";
import type { SessionEvent } from "../../session/events.ts";
import { unlessGone } from "../../store/door.ts";
import { followLines, resolvePath, sizeOf } from "../../store/files.ts";
import { processOf } from "../../store/owner.ts";
import { branchReader, hasPrompt } from "../../transcripts/claude-code.ts";
import type { HookInput, Shim } from "../shim.ts";

export function configDir(): string {
  return resolvePath(".", process.env.CLAUDE_CONFIG_DIR || "~/.claude");
}

function claudeProcess(): Owner {
  return processOf(Number(process.env.CLAUDE_PID || process.env.PI_INBOX_AGENT_PID) || process.ppid);
}

/**
 * Reads Claude Code's own record of its process, or returns undefined once that record has gone. Only this record has the
 * name that the user gave. For a hook, the record is also the only way to learn the folder that the session has moved to.
 */
function recordOf({ pid }: Owner): { name?: string; cwd?: string; version?: string; sessionId?: string } | undefined {
  const text = unlessGone(() => readFileSync(join(configDir(), "sessions", `${pid}.json`), "utf8")) ?? "";
  const record = parseObject<Record<string, string>>(text);
  if (Object.keys(record).length === 0) return undefined;
  return {
    ...record,
    name: typeof record.name === "string" && record.nameSource !== "derived" ? record.name : undefined,
  };
}

/**
 * Follows the transcript to detect `/rewind`, for which there is no event. The transcript shows a rewind once the next
 * prompt has been stored.
 */
function followRewinds(): NonNullable<Shim["news"]> {
  let followed: { path: string; readNew(): string[]; leftBy(line: string): string } | undefined;
  return (path = "") => {
    if (followed?.path !== path) followed = { path, readNew: followLines(path, sizeOf(path)), leftBy: branchReader() };
    const text = followed.readNew().map(followed.leftBy).join("");
    return text ? [{ type: "rewound", text }] : [];
  };
}

export function pluginShim(): Shim {
  const owner = claudeProcess();
  const rewinds = followRewinds();
  const news: Shim["news"] = (transcript) => {
    const record = recordOf(owner);
    return [...(record ? [{ type: "renamed", name: record.name } as const] : []), ...rewinds(transcript)];
  };
  return { owner, news, watched: join(configDir(), "sessions") };
}

/**
 * Whether a prompt was typed during a run. Claude Code calls such a prompt's hooks at once, under the id of the running
 * prompt. Mail that those hooks printed would wait in Claude Code's queue past the end of the run, and would look lost.
 */
function isQueued(transcript: string, promptId: string | undefined): boolean {
  return !!promptId && (unlessGone(() => hasPrompt(readFileSync(transcript), promptId)) ?? false);
}

function eventsAfterOpening(input: HookInput): SessionEvent[] {
  const { transcript_path: transcript, prompt_id: promptId, last_assistant_message: lastText } = input;
  const tasks = Object.fromEntries((input.background_tasks ?? []).map(({ id, description = id }) => [id, description]));
  switch (input.hook_event_name) {
    case "SessionStart":
      // What this hook prints goes with the first prompt.
      return [{ type: "prompt" }];
    case "UserPromptSubmit":
      // Claude Code announces the end of background work with a prompt, which the user has not typed.
      if (input.prompt?.startsWith("<task-notification>")) return [{ type: "run started" }];
      if (isQueued(transcript ?? "", promptId)) return [{ type: "typed" }, { type: "run started" }];
      return [{ type: "typed" }, { type: "run started" }, { type: "prompt" }];
    case "Stop":
      // Claude Code lets this hook continue a run only a few times in a row, and does not say when that limit is reached.
      return [
        { type: "background", tasks },
        { type: "run ended", ending: "completed", lastText, canContinue: !input.stop_hook_active },
      ];
    default:
      return [];
  }
}

/**
 * Whether the transcript's path has the usual shape. A transcript moves with its conversation, and we can find it again
 * only by that shape.
 */
function isInUsualPlace(transcript: string, sessionId: string): boolean {
  return basename(transcript) === `${sessionId}.jsonl` && basename(join(transcript, "..", "..")) === "projects";
}

export function hookShim(): Shim {
  const owner = claudeProcess();
  const problemOf = (input: HookInput): string | undefined => {
    const { session_id: id = "", transcript_path: transcript } = input;
    if (!transcript || input.agent_id || isInUsualPlace(transcript, id)) return undefined;
    // Other agents run Claude Code's hooks too, and their users need no notice about Claude Code.
    if (process.env.CLAUDE_CODE_SESSION_ID !== id && basename(transcript) !== `${id}.jsonl`) return undefined;
    const program = ["Claude Code", recordOf(owner)?.version].filter(Boolean).join(" ");
    const place = `${dirname(transcript)}, and not as projects/*/${id}.jsonl`;
    return `Mail waits, since ${program} saves this conversation in ${place}. Update pi-inbox-monitor, or take the mail with pi-inbox read.`;
  };
  const eventsOf = (input: HookInput): SessionEvent[] => {
    const { session_id: id = "", transcript_path: transcript, cwd = "." } = input;
    const events = input.agent_id ? [] : eventsAfterOpening(input);
    if (events.length === 0) return [];
    if (!transcript) throw new Error("Claude Code gave no transcript_path, so mail could get no receipt");
    if (!isInUsualPlace(transcript, id)) return [];
    const { name, version, sessionId, cwd: root } = recordOf(owner) ?? {};
    // `CLAUDE_PROJECT_DIR` keeps naming the folder in which the conversation began, even after a move.
    const beganIn = process.env.CLAUDE_PROJECT_DIR;
    const project = (sessionId === id && root) || beganIn || cwd;
    return [{ type: "opened", id, project, beganIn, transcript, name, version }, { type: "renamed", name }, ...events];
  };
  return { owner, eventsOf, problemOf, news: followRewinds(), isOpen: () => false };
}
