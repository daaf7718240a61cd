// What all of one user's sessions and scripts share, in the agent dir.
import { join, sep } from "node:path";
import type { Clock } from "../delivery/clock.ts";
import { SYSTEM_CLOCK } from "../delivery/clock.ts";
import { USER } from "../message/names.ts";
import { folderAt } from "../store/files.ts";
import { Notifier } from "../store/notify.ts";
import { DAY_MS, Records, SEASON_MS, WEEK_MS } from "../store/records.ts";
import type { Settings } from "../store/settings.ts";
import { defaultAgentDir, loadSettings, stateDir } from "../store/settings.ts";
import { Leases } from "./leases.ts";
import { Ledger } from "./ledger.ts";
import { Presence } from "./presence.ts";
import type { AgentSpec } from "./spec.ts";

export interface Home {
  stateDir: string;
  /** The folder whose inbox is the person's. */
  userDir: string;
  settings: Settings;
  clock: Clock;
  /**
   * Every agent that this release knows. A session needs them all, since it may have to end the claims of a dead
   * session of any agent.
   */
  agents: AgentSpec[];
  ledger: Ledger;
  presence: Presence;
  notifier: Notifier;
  /** Opens the small records of one kind. */
  records<Shape extends object>(kind: RecordKind): Records<Shape>;
  /** Tells the user of a problem. */
  report(problem: string): void;
}

/** Every kind of small record, by the name of its folder, with its lifetime. */
export const RECORD_KINDS = {
  /** A run that a message has started, and that left no receipt. A file's name can be used again, for other mail. */
  attempts: DAY_MS,
  /** Our id for a conversation, where the agent has given it none by the time that its window opens. */
  conversations: SEASON_MS,
  /** A version of an agent in which a session has started. */
  loaded: SEASON_MS,
  /** A name whose session has ended. */
  names: WEEK_MS,
  /** An event for which the `notify` command has run. */
  notified: WEEK_MS,
  /** A running session. */
  peers: SEASON_MS,
  /** A held file or claim that the user has let through. */
  released: WEEK_MS,
  /** An unusual folder in which a session keeps its transcript. */
  transcripts: SEASON_MS,
};
export type RecordKind = keyof typeof RECORD_KINDS;

export function openHome(
  agents: AgentSpec[],
  report: (problem: string) => void,
  agentDir = defaultAgentDir(),
  clock = SYSTEM_CLOCK,
): Home {
  const dir = stateDir(folderAt(agentDir) ?? agentDir);
  const settings = loadSettings(agentDir, report);
  const records: Home["records"] = (kind) => new Records(join(dir, kind), RECORD_KINDS[kind], clock);
  return {
    stateDir: dir,
    userDir: join(dir, USER),
    settings,
    clock,
    agents,
    ledger: new Ledger(dir, clock, report),
    presence: new Presence(records("peers"), records("names"), new Leases(dir, clock), clock),
    notifier: new Notifier(records("notified"), clock, settings.notify, report),
    records,
    report,
  };
}

/** Whether a folder is one of ours in the agent dir, such as the person's, and so no project of the user's. */
export function isPrivate({ stateDir }: Home, project: string): boolean {
  return project.startsWith(stateDir + sep);
}

/** How many notices are remembered as given. The limit bounds the memory of a session that runs for months. */
const REMEMBERED_NOTICES = 1000;

/** Returns a function that tells the user each problem once. */
export function reporterOf({ reported }: { reported: Set<string> }, notice: (text: string) => void): Home["report"] {
  return (problem) => {
    if (reported.has(problem)) return;
    if (reported.size >= REMEMBERED_NOTICES) reported.clear();
    reported.add(problem);
    notice(problem);
  };
}
