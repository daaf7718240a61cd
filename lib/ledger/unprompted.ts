// Some agents are no session until the user has typed a first prompt in them. This module finds those that wait for one.

import { basename } from "node:path";
import type { Owner } from "../delivery/source.ts";
import { oneLine } from "../message/text.ts";
import type { Home } from "./home.ts";
import type { Peer } from "./states.ts";

export interface Unprompted {
  agent: string;
  title: string;
  project: string;
  owner: Owner;
}

const eventOf = ({ owner }: Unprompted): string => `unprompted ${owner.pid} ${owner.started}`;

/** The terminals that have no session among `peers`, which are all the running sessions. */
export async function findUnprompted({ agents, notifier }: Home, peers: Peer[]): Promise<Unprompted[]> {
  const found: Unprompted[] = [];
  for (const { agent, title, findTerminals } of agents) {
    const terminals = ((await findTerminals?.()) ?? []).map((terminal) => ({ ...terminal, agent, title }));
    const sessions = peers.filter((peer) => peer.agent === agent && !("questions" in peer));
    const unmatched = terminals.filter(({ project }) => {
      const index = sessions.findIndex((peer) => peer.project === project);
      return index < 0 || !sessions.splice(index, 1);
    });
    // A session that is left over has moved to another folder than its terminal's.
    const unprompted = unmatched.slice(sessions.length);
    // A terminal needs a prompt again after a new conversation, and that is news again.
    for (const terminal of terminals) if (!unprompted.includes(terminal)) notifier.forget(eventOf(terminal));
    found.push(...unprompted);
  }
  return found;
}

export function describeUnprompted({ title, project }: Unprompted): string {
  return `${title} in ${oneLine(basename(project))} takes no mail yet. Type one prompt in it.`;
}

export function notifyOfUnprompted({ notifier }: Home, terminal: Unprompted): void {
  notifier.notify(eventOf(terminal), describeUnprompted(terminal));
}

/** If an agent is open in the project and needs its first prompt, this tells the person, and returns that terminal. */
export async function askForPrompt(home: Home, project: string): Promise<Unprompted | undefined> {
  const terminal = (await findUnprompted(home, home.presence.list())).find((each) => each.project === project);
  if (terminal) notifyOfUnprompted(home, terminal);
  return terminal;
}
