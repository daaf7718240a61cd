// `setup`, and what `doctor` says about it.

import { AGENTS } from "../hosts/agents.ts";
import { unlinkCommand } from "../hosts/setup/command-link.ts";
import type { Place } from "../hosts/setup/installer.ts";
import { errorText, suggest } from "../message/text.ts";
import { PACKAGE, VERSION } from "../store/package.ts";
import type { Run } from "./command.ts";
import { UsageError } from "./flags.ts";

const SET_UPS = AGENTS.flatMap(({ setUp }) => setUp ?? []);

export const setup: Run = async ([agent = ""], { remove }) => {
  const installer = await SET_UPS.find(({ name }) => name === agent)?.load();
  const agents = SET_UPS.map(({ name }) => name);
  if (!installer) throw new UsageError(`setup takes one of ${agents.join(", ")}.${agent && suggest(agent, agents)}`);
  const changes: string[] = [];
  try {
    for (const change of remove ? installer.remove() : installer.install()) changes.push(change);
    // The command goes with the last agent, since it is what removes the others.
    if (remove && (await checkSetUps()).length === 0) changes.push(...unlinkCommand(PACKAGE));
  } catch (error) {
    throw new Error([...changes, errorText(error)].join("\n"));
  }
  const unchanged = remove ? `${agent} is not set up, so nothing was changed.` : `${agent} is set up already.`;
  const lines = [...(changes.length > 0 ? changes : [unchanged]), ...(remove ? [] : [installer.nextSteps])];
  return { text: lines.join("\n"), json: { agent, changes } };
};

export interface SetUp {
  agent: string;
  /** Of the copy of this package that the agent runs. */
  version?: string;
  problems: string[];
  notes: string[];
}

/** The agents that have been set up. */
export async function checkSetUps(place?: Place): Promise<SetUp[]> {
  const installers = await Promise.all(
    SET_UPS.map(async ({ name, load }) => ({ agent: name, installer: await load() })),
  );
  return installers.flatMap(({ agent, installer }) => {
    try {
      const { version, problems, notes = [] } = installer.check(place) ?? {};
      if (version && version !== VERSION)
        notes.push(
          `It runs version ${version}, and this pi-inbox is ${VERSION}. Run the newer one's pi-inbox setup ${agent}.`,
        );
      return problems ? { agent, version, problems, notes } : [];
    } catch (error) {
      return { agent, problems: [errorText(error)], notes: [] };
    }
  });
}
