// What an agent program can do. The core words every promise and every piece of advice from this, and names no agent.
import type { Owner } from "../delivery/source.ts";
import type { Receipts } from "../transcripts/receipt.ts";

export interface AgentSpec {
  /** What records call it. It is also the name of its transcript's format. */
  agent: string;
  /** What people call it. */
  title: string;
  /** The oldest version that works. */
  oldest?: string;
  /** The major versions that we have tested. */
  tested?: string[];
  /** The variable that names its session in the commands that it runs. */
  sessionVariable?: string;
  /** The most that it passes on whole. */
  batchBytes: number;
  /** The most messages in one batch, if that is fewer than for other agents. */
  batchMessages?: number;
  /** Whether it takes every text whole, whatever the `maxInlineBytes` setting says. */
  takesLongText?: boolean;
  /**
   * `submit`: it is given the batch as a prompt. `ring`: it is given a fixed prompt, whose run then asks for the batch.
   * `never`: mail goes with the user's prompt, or keeps a run going.
   */
  wakes: "submit" | "ring" | "never";
  /** The program asks for its mail, and comes and goes. So its questions stay open until they are answered. */
  fetches?: boolean;
  /** Absent if it has no transcript. */
  receipts?: Receipts;
  /** The folder below the home folder in which it keeps its transcripts, unless the user has chosen another. */
  transcriptsIn?: string;
  /** How far its transcript may lag behind its conversation. */
  lagMs?: number;
  /** Without the `inbox` tool, it answers with the command in its shell. */
  hasTool: boolean;
  /** Whether its user can type `/inbox`. */
  hasSlashCommand?: boolean;
  /** Whether other extensions of it can keep or rewrite a prompt. */
  hasInputHandlers?: boolean;
  /** For an agent that tells us nothing before its first prompt: finds its open terminals among this machine's processes. */
  findTerminals?(): Promise<{ project: string; owner: Owner }[]>;
  /** For an agent that does not report its tool calls: those that its transcript has from this offset on. */
  toolCallsIn?(path: string, offset: number): { name: string; input: unknown }[];
}
