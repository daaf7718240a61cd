// What all of one user's sessions and scripts share, in the agent dir.
import { Journal } from "../store/journal.ts";
import { defaultAgentDir, loadSettings, type Settings, stateDir } from "../store/settings.ts";
import { Approvals } from "./receiving/approvals.ts";
import type { AgentSpec } from "./spec.ts";
import { Presence } from "./talking/presence.ts";

export interface Home {
  stateDir: string;
  settings: Settings;
  /** Every agent that this release knows, since any session may have to finish any other's claims. */
  agents: AgentSpec[];
  journal: Journal;
  presence: Presence;
  approvals: Approvals;
}

export function openHome(agents: AgentSpec[], report: (problem: string) => void, agentDir = defaultAgentDir()): Home {
  const dir = stateDir(agentDir);
  return {
    stateDir: dir,
    settings: loadSettings(agentDir, report),
    agents,
    journal: new Journal(dir),
    presence: new Presence(dir),
    approvals: new Approvals(dir),
  };
}
