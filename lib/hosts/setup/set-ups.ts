// Checks and changes the set-ups of all agents together, so that changing one agent's set-up does not break another's.
import { existsSync } from "node:fs";
import { join } from "node:path";
import type { Home } from "../../ledger/home.ts";
import { hasLoadedIn } from "../../ledger/loaded.ts";
import type { AgentSpec } from "../../ledger/spec.ts";
import { errorText } from "../../message/text.ts";
import { ifReadable } from "../../store/files.ts";
import { isOlder, PACKAGE, VERSION } from "../../store/package.ts";
import { AGENTS } from "../agents.ts";
import type { Change } from "./change.ts";
import { linkCommand, unlinkCommand } from "./command-link.ts";
import { type Installer, present, programVersion, readJson } from "./installer.ts";
import { removeLauncher, writeLauncher } from "./launcher.ts";

export interface Program {
  /** The name of the agent's command. */
  name: string;
  spec: AgentSpec;
  installer: Installer;
}

export interface SetUp {
  agent: string;
  /** The version of the copy of this package that the agent runs. */
  version?: string;
  /** Whether a session of ours has started in the version of the agent that is installed now. */
  hasLoaded?: boolean;
  problems: string[];
  notes: string[];
}

/** A step of `setup` is either a change, or a text that says what is left for the user to do. */
export type Step = Change | string;

/** Loads every agent's installer at once, since a removal may take this package's files away. */
export function loadPrograms(): Promise<Program[]> {
  return Promise.all(
    AGENTS.flatMap((spec) => {
      const { name = "", load } = spec.setUp ?? {};
      return load?.().then((installer) => ({ name, spec, installer })) ?? [];
    }),
  );
}

/** An agent whose files cannot be read may be set up, and so counts as set up. */
export function isSetUp({ installer }: Program): boolean {
  try {
    return installer.check() !== undefined;
  } catch {
    return true;
  }
}

const checkIfSound = ({ installer }: Program): ReturnType<Installer["check"]> => ifReadable(() => installer.check());

/**
 * Checks an agent's installed version and settings. `obstacles` are what keeps mail away even with a correct set-up, each
 * with its fix. `untested` is a warning that we have never tested the installed major version.
 */
export async function judgeProgram({
  name,
  spec: { title, oldest, tested = [] },
  installer,
}: Program): Promise<{ version?: string; obstacles: string[]; untested?: string }> {
  const version = await programVersion(name);
  const tooOld = `This is ${title} ${version}, and the mailbox needs ${oldest} or later. Run ${installer.update}.`;
  const isTooOld = !!version && !!oldest && isOlder(version, oldest);
  const isUntested = !!version && !isTooOld && !tested.includes(version.replace(/\..*/, ""));
  const untested = `This is ${title} ${version}, and we have tested only major version ${tested.join(" and ")}.`;
  const obstacles = present(isTooOld && tooOld, ...(installer.switchedOff?.(version) ?? []));
  return { version, obstacles, untested: isUntested ? untested : undefined };
}

async function check(home: Home, program: Program): Promise<SetUp[]> {
  const { name: agent, spec, installer } = program;
  try {
    const { folder, problems, notes = [] } = installer.check() ?? {};
    if (!problems) return [];
    const { version } = folder ? readJson<{ version: string }>(join(folder, "package.json")) : {};
    if (folder && !version) problems.push(`It runs ${folder}, which has gone. Run pi-inbox setup ${agent}.`);
    if (version && version !== VERSION)
      notes.push(
        `It runs version ${version}, and this pi-inbox is ${VERSION}. Run the newer one's pi-inbox setup ${agent}.`,
      );
    const { version: installed, obstacles, untested } = await judgeProgram(program);
    problems.push(...present(installed && installer.mismatchWith?.(installed)));
    const hasLoaded = hasLoadedIn(home, spec, installed);
    const unseen = `The mailbox has not yet been seen to start in ${[spec.title, installed].filter(Boolean).join(" ")}. Start it, type one prompt, and run doctor again. If you have, the mailbox does not load there.`;
    // Having our files in place does not prove that the mailbox loads, least of all in a version that we have never tested.
    const doubt = present(untested, !hasLoaded && problems.length + obstacles.length === 0 && unseen).join(" ");
    if (doubt) (untested && !hasLoaded ? problems : notes).push(doubt);
    return [{ agent, version, hasLoaded, problems: [...obstacles, ...problems], notes }];
  } catch (error) {
    return [{ agent, problems: [errorText(error)], notes: [] }];
  }
}

/** Checks each agent that has been set up. */
export async function checkSetUps(home: Home): Promise<SetUp[]> {
  return (await Promise.all((await loadPrograms()).map((program) => check(home, program)))).flat();
}

/**
 * Yields `changes`, and then sets up again any other agent that those changes have broken. A set-up of version 0.2 runs a
 * copy of the package by that copy's own path, and the changes may have removed that copy.
 */
function* mending(others: Program[], changes: Iterable<Change>): Iterable<Step> {
  const isWhole = (program: Program): boolean => existsSync(checkIfSound(program)?.folder ?? "");
  const whole = others.filter(isWhole);
  yield* changes;
  for (const { name, installer } of whole.filter((program) => !isWhole(program))) {
    yield* installer.install();
    yield `${name}: ${installer.nextSteps}`;
  }
}

/**
 * The steps that set up one of the `chosen` agents, once the launcher is in place. The command is linked after the last
 * agent. With no `program`, only the command is linked.
 */
export function* connect(program: Program | undefined, chosen: Program[], all: Program[]): Iterable<Step> {
  const others = all.filter((other) => other !== program);
  if (program) yield* mending(others, program.installer.install());
  if (program === chosen.at(-1)) yield* linkCommand();
}

/**
 * The steps that remove one agent's set-up. The command and its launcher are removed only with the last agent, since the
 * user needs them to remove the others.
 */
export function* disconnect(
  program: Program | undefined,
  chosen: Program[],
  all: Program[],
  isDry: boolean,
): Iterable<Step> {
  const removed = isDry && program ? chosen.slice(0, chosen.indexOf(program)) : [];
  const others = all.filter((other) => other !== program && isSetUp(other) && !removed.includes(other));
  const { folder, ownsFolder } = (program && checkIfSound(program)) ?? {};
  const isNeeded = ownsFolder && others.length > 0;
  if (isNeeded) yield* writeLauncher(folder === PACKAGE);
  if (program) yield* mending(others, program.installer.remove());
  if (isNeeded) yield* linkCommand();
  if (others.length > 0) return;
  yield* unlinkCommand();
  yield* removeLauncher();
}
