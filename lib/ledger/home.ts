// What all of one user's sessions and scripts share, in the agent dir.

import { basename, join } from "node:path";
import { Approvals } from "../inbox/approvals.ts";
import type { TypedCheck } from "../inbox/content.ts";
import { inboxOf } from "../inbox/folder.ts";
import { Holds } from "../inbox/holds.ts";
import type { UserPolicy } from "../inbox/listing.ts";
import { Meetings } from "../inbox/meetings.ts";
import { sentAtOf } from "../message/id.ts";
import { USER } from "../message/names.ts";
import { Routes } from "../post/routes.ts";
import { Scripts } from "../post/scripts.ts";
import { digest, folderAt } from "../store/files.ts";
import { Notifier } from "../store/notify.ts";
import { defaultAgentDir, loadSettings, type Settings, stateDir } from "../store/settings.ts";
import { Attempts } from "./attempts.ts";
import { Journal } from "./journal.ts";
import { Presence } from "./presence.ts";
import type { AgentSpec } from "./spec.ts";
import { TranscriptFolders } from "./transcript-folders.ts";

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
  meetings: Meetings;
  scripts: Scripts;
  routes: Routes;
  transcripts: TranscriptFolders;
}

export function openHome(agents: AgentSpec[], report: (problem: string) => void, agentDir = defaultAgentDir()): Home {
  const dir = stateDir(folderAt(agentDir) ?? agentDir);
  const settings = loadSettings(agentDir, report);
  return {
    stateDir: dir,
    userDir: join(dir, USER),
    settings,
    notifier: new Notifier(dir, settings.notify, report),
    agents,
    journal: new Journal(dir),
    presence: new Presence(dir),
    approvals: new Approvals(dir),
    attempts: new Attempts(dir),
    meetings: new Meetings(dir),
    scripts: new Scripts(dir),
    routes: new Routes(dir),
    transcripts: new TranscriptFolders(dir, agents),
  };
}

/**
 * Only the journal, which no project can write to, can show that the person typed a message. A copy of their words could be
 * dropped again later, so a message that `isWaiting` must not have been stored or set aside before.
 */
export function typedCheck({ journal }: Pick<Home, "journal">, project: string, isWaiting = false): TypedCheck {
  return (id, read) => {
    const sent = journal.sentEntry(project, id);
    if (!sent?.digest || sent.digest !== digest(read(), 32)) return false;
    return (
      !isWaiting || journal.findLast(id, (entry) => entry.id === id && entry.project === project)?.event === "sent"
    );
  };
}

/** What the user has and has not let through in a project. `sessionId` is absent for a command that only looks. */
export function policyOf(home: Home, project: string, sessionId?: string): UserPolicy {
  return {
    approved: () => home.approvals.read(inboxOf(project), sessionId),
    heldBefore: () => new Holds(home.stateDir, project).read(),
    meet: (inbox) => home.meetings.with(project, inbox, sessionId !== undefined),
    wasSent: (name) => !!sentAtOf(name) && !!home.journal.sentEntry(project, basename(name, ".md")),
    isTyped: typedCheck(home, project, true),
  };
}
