// What only Node can find out for the plugin's mod, and the events of the command hook.
import { readFileSync } from "node:fs";
import { basename, join } from "node:path";
import type { Owner } from "../../delivery/source.ts";
import { parseObject } from "../../message/text.ts";
import type { SessionEvent } from "../../session/events.ts";
import { unlessGone } from "../../store/door.ts";
import { folderAt, resolvePath } from "../../store/files.ts";
import { processOf } from "../../store/owner.ts";
import { hasPrompt } from "../../transcripts/claude-code.ts";
import type { HookInput, Shim } from "../shim.ts";

export function configDir(): string {
  return resolvePath(".", process.env.CLAUDE_CONFIG_DIR || "~/.claude");
}

function claudeProcess(): Owner {
  return processOf(Number(process.env.CLAUDE_PID) || process.ppid);
}

/**
 * Only Claude Code's own record of its process has the name that the user gave, and for a hook, the folder that the session
 * has moved to. Undefined once that record has gone.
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

export function pluginShim(): Shim {
  const owner = claudeProcess();
  const news = (): SessionEvent[] => {
    const record = recordOf(owner);
    return record ? [{ type: "renamed", name: record.name }] : [];
  };
  return { owner, news, watched: join(configDir(), "sessions") };
}

/**
 * A prompt that is typed during a run has its hooks called at once, under the running prompt's id. What they print
 * waits with it in Claude Code's queue, past the end of that run, where it would look lost.
 */
function isQueued(transcript: string, promptId: string | undefined): boolean {
  return !!promptId && (unlessGone(() => hasPrompt(readFileSync(transcript), promptId)) ?? false);
}

function eventsAfterOpening(input: HookInput): SessionEvent[] {
  const { transcript_path: transcript, prompt_id: promptId, last_assistant_message: lastText } = input;
  const tasks = Object.fromEntries((input.background_tasks ?? []).map(({ id, description = id }) => [id, description]));
  switch (input.hook_event_name) {
    case "SessionStart":
      // What it prints goes with the first prompt.
      return [{ type: "prompt" }];
    case "UserPromptSubmit":
      // The end of background work comes as a prompt, which nobody has typed.
      if (input.prompt?.startsWith("<task-notification>")) return [{ type: "run started" }];
      if (isQueued(transcript ?? "", promptId)) return [{ type: "typed" }, { type: "run started" }];
      return [{ type: "typed" }, { type: "run started" }, { type: "prompt" }];
    case "Stop":
      // It goes on only so often in a row, and does not say when it no longer will.
      return [
        { type: "background", tasks },
        { type: "run ended", ending: "completed", lastText, canContinue: !input.stop_hook_active },
      ];
    default:
      return [];
  }
}

export function hookShim(): Shim {
  const owner = claudeProcess();
  const eventsOf = (input: HookInput): SessionEvent[] => {
    const { session_id: id = "", transcript_path: transcript, cwd = "." } = input;
    const events = input.agent_id ? [] : eventsAfterOpening(input);
    if (events.length === 0) return [];
    if (!transcript) throw new Error("Claude Code gave no transcript_path, so mail could get no receipt");
    // Other agents run Claude Code's hooks too, and would not store what we print where we look for it.
    if (basename(transcript) !== `${id}.jsonl` || basename(join(transcript, "..", "..")) !== "projects") return [];
    const { name, version, sessionId, cwd: root } = recordOf(owner) ?? {};
    const project = (sessionId === id && root) || process.env.CLAUDE_PROJECT_DIR || cwd;
    const opened: SessionEvent = { type: "opened", id, project, transcript, name, version };
    // The variable stays at the folder where the session began, whose claims it may have to finish.
    const began = folderAt(process.env.CLAUDE_PROJECT_DIR || project) ?? project;
    return [{ ...opened, project: began }, opened, ...events];
  };
  return { owner, eventsOf };
}
