// What all of one user's sessions and scripts share, in the agent dir.
import { join } from "node:path";
import { inboxOf } from "../sources/inbox/folder.ts";
import type { Policy } from "../sources/inbox/listing.ts";
import { folderAt } from "../store/files.ts";
import { Journal } from "../store/journal.ts";
import { Notifier } from "../store/notify.ts";
import { defaultAgentDir, loadSettings, type Settings, stateDir } from "../store/settings.ts";
import { Routes } from "./elsewhere/routes.ts";
import { Approvals } from "./receiving/approvals.ts";
import { Attempts } from "./receiving/attempts.ts";
import { Holds } from "./receiving/holds.ts";
import type { AgentSpec } from "./spec.ts";
import { Presence } from "./talking/presence.ts";
import { Scripts } from "./talking/scripts.ts";

export interface Home {
  stateDir: string;
  /** The folder whose inbox is the person's. */
  userDir: string;
  settings: Settings;
  notifier: Notifier;
  /** Every agent that this release knows, since any session may have to finish any other's claims. */
  agents: AgentSpec[];
  journal: Journal;
  presence: Presence;
  approvals: Approvals;
  attempts: Attempts;
  scripts: Scripts;
  routes: Routes;
}

export function openHome(agents: AgentSpec[], report: (problem: string) => void, agentDir = defaultAgentDir()): Home {
  const dir = stateDir(folderAt(agentDir) ?? agentDir);
  const settings = loadSettings(agentDir, report);
  return {
    stateDir: dir,
    userDir: join(dir, "user"),
    settings,
    notifier: new Notifier(dir, settings.notify, report),
    agents,
    journal: new Journal(dir),
    presence: new Presence(dir),
    approvals: new Approvals(dir),
    attempts: new Attempts(dir),
    scripts: new Scripts(dir),
    routes: new Routes(dir),
  };
}

/** What the user has and has not let through in a project. */
export function policyOf({ approvals, stateDir }: Home, project: string): Pick<Policy, "approved" | "heldBefore"> {
  return { approved: () => approvals.read(inboxOf(project)), heldBefore: () => new Holds(stateDir, project).read() };
}
