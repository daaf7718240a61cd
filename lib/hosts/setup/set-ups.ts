// Every agent's set-up together: what state each is in, and changing one without breaking another.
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

/** A step of `setup` is a change, or as a text, something that is left for the user to do. */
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
 * `obstacles` keep mail away however well we are set up, and each comes with its cure. `untested` says that the installed
 * version is of a major one that we have never run.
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
    const unseen = `The mailbox has not yet been seen to start in ${[spec.title, installed].filter(Boolean).join(" ")}. Start it, and run doctor again. If you have, the mailbox does not load there.`;
    // Files that are in place prove nothing, least of all for a version that we have never run.
    const doubt = present(untested, !hasLoaded && problems.length + obstacles.length === 0 && unseen).join(" ");
    if (doubt) (untested && !hasLoaded ? problems : notes).push(doubt);
    return [{ agent, version, hasLoaded, problems: [...obstacles, ...problems], notes }];
  } catch (error) {
    return [{ agent, problems: [errorText(error)], notes: [] }];
  }
}

/** The agents that have been set up. */
export async function checkSetUps(home: Home): Promise<SetUp[]> {
  return (await Promise.all((await loadPrograms()).map((program) => check(home, program)))).flat();
}

/** A set-up of version 0.2 runs a copy of the package by its own path, and that may just have been taken away. */
function* mending(others: Program[], changes: Iterable<Change>): Iterable<Step> {
  const isWhole = (program: Program): boolean => existsSync(checkIfSound(program)?.folder ?? "");
  const whole = others.filter(isWhole);
  yield* changes;
  for (const { name, installer } of whole.filter((program) => !isWhole(program))) {
    yield* installer.install();
    yield `${name}: ${installer.nextSteps}`;
  }
}

/** The launcher comes with the first agent of a run, and the command with its last. With no program, only those come. */
export function* connect(program: Program | undefined, chosen: Program[], all: Program[]): Iterable<Step> {
  if (program === chosen[0]) yield* writeLauncher();
  const others = all.filter((other) => other !== program);
  if (program) yield* mending(others, program.installer.install());
  if (program === chosen.at(-1)) yield* linkCommand();
}

/** The command and its launcher go with the last agent, since they are what removes the others. */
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
