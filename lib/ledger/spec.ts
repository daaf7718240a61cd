// Describes what an agent program can do. The code outside `hosts/` words its promises and advice from this
// description, so that it need not name any agent.
import type { Owner } from "../delivery/source.ts";
import type { Receipts } from "../transcripts/receipt.ts";

export interface AgentSpec {
  /** The agent's name in our records, which is also the name of its transcript's format. */
  agent: string;
  /** The agent's name as people write it. */
  title: string;
  /** The oldest version of the agent that the mailbox works with. */
  oldest?: string;
  /** The major versions that we have tested. */
  tested?: string[];
  /** The environment variable in which the agent gives its session's id to the commands that it runs. */
  sessionVariable?: string;
  /** The size of the largest batch that the agent passes to its model whole. */
  batchBytes: number;
  /** The most messages in one batch, if that is fewer than for other agents. */
  batchMessages?: number;
  /** Whether the agent takes every text whole, whatever its batch size and the `maxInlineBytes` setting say. */
  takesLongText?: boolean;
  /**
   * How mail starts a run in the idle agent. With `submit`, the agent is given the batch as a prompt. With `ring`, it
   * is given a fixed prompt, whose run then asks for the batch. With `never`, mail cannot start a run, and only goes
   * with the user's prompt or keeps a run going.
   */
  wakes: "submit" | "ring" | "never";
  /**
   * Whether the program asks for its mail. Such a program comes and goes, so a question that it has read stays open
   * until it is answered.
   */
  fetches?: boolean;
  /** How to find a receipt in the agent's transcript. An agent with no transcript has none. */
  receipts?: Receipts;
  /** The folder below the home folder in which the agent keeps its transcripts, unless the user has chosen another. */
  transcriptsIn?: string;
  /** How far the agent's transcript may lag behind its conversation. */
  lagMs?: number;
  /** Whether the agent has the `inbox` tool. An agent without the tool answers by running `pi-inbox` in its shell. */
  hasTool: boolean;
  /** Whether the agent's user can type `/inbox`. */
  hasSlashCommand?: boolean;
  /** Whether other extensions of the agent can keep or rewrite a prompt. */
  hasInputHandlers?: boolean;
  /**
   * Finds the agent's open terminals among this machine's processes. Only an agent that tells us nothing before its
   * first prompt needs this.
   */
  findTerminals?(): Promise<{ project: string; owner: Owner }[]>;
  /**
   * Returns the tool calls that a transcript has from this offset on. Only an agent that does not report its tool calls
   * needs this.
   */
  toolCallsIn?(path: string, offset: number): { name: string; input: unknown }[];
}
