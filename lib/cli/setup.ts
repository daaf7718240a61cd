// `setup`, and what `doctor` says about it.

import { claude } from "../hosts/claude-code/installer.ts";
import { codex } from "../hosts/codex/installer.ts";
import { pi } from "../hosts/pi/installer.ts";
import { unlinkCommand } from "../hosts/setup/command-link.ts";
import type { Installer } from "../hosts/setup/installer.ts";
import { errorText, suggest } from "../message/text.ts";
import { PACKAGE, VERSION } from "../store/package.ts";
import { type Run, UsageError } from "./command.ts";

const INSTALLERS = new Map<string, Installer>(Object.entries({ pi, claude, codex }));

/** The command goes with the last agent, since it is what removes the others. */
function* uninstall(installer: Installer): Iterable<string> {
  yield* installer.remove();
  if (checkSetUps().length === 0) yield* unlinkCommand(PACKAGE);
}

export const setup: Run = async ([agent = ""], { remove }) => {
  const installer = INSTALLERS.get(agent);
  const agents = [...INSTALLERS.keys()];
  if (!installer) throw new UsageError(`setup takes one of ${agents.join(", ")}.${agent && suggest(agent, agents)}`);
  const changes: string[] = [];
  try {
    for (const change of remove ? uninstall(installer) : installer.install()) changes.push(change);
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
}

/** The agents that have been set up. */
export function checkSetUps(): SetUp[] {
  return [...INSTALLERS].flatMap(([agent, installer]) => {
    try {
      const { version, problems } = installer.check() ?? {};
      if (version && version !== VERSION)
        problems?.push(
          `It runs version ${version}, and this pi-inbox is ${VERSION}. Run the newer one's pi-inbox setup ${agent}.`,
        );
      return problems ? { agent, version, problems } : [];
    } catch (error) {
      return { agent, problems: [errorText(error)] };
    }
  });
}
