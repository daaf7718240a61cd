// This table has one row for each agent. The core knows an agent only by its row.
import { claudeCode, claudeCodeHook } from "./claude-code/spec.ts";
import { codex } from "./codex/spec.ts";
import { copilot } from "./copilot/spec.ts";
import { opencode } from "./opencode/spec.ts";
import { pi } from "./pi/spec.ts";
import type { AgentRow } from "./shim.ts";

export const AGENTS: AgentRow[] = [pi, claudeCode, claudeCodeHook, codex, opencode, copilot];
