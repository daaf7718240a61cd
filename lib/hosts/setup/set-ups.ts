// Every agent's set-up together: what state each is in, and changing one without breaking another.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { errorText } from "../../message/text.ts";
import { isOlder, PACKAGE, VERSION } from "../../store/package.ts";
import { AGENTS } from "../agents.ts";
import { linkCommand, unlinkCommand } from "./command-link.ts";
import { type Installer, programVersion, readJson } from "./installer.ts";
import { removeLauncher, writeLauncher } from "./launcher.ts";

export interface Program {
  /** The name of the agent's command. */
  name: string;
  title: string;
  oldest?: string;
  installer: Installer;
}

export interface SetUp {
  agent: string;
  /** The version of the copy of this package that the agent runs. */
  version?: string;
  problems: string[];
  notes: string[];
}

/** Loads every agent's installer at once, since a removal may take this package's files away. */
export function loadPrograms(): Promise<Program[]> {
  return Promise.all(
    AGENTS.flatMap(
      ({ setUp, title, oldest }) =>
        setUp?.load().then((installer) => ({ name: setUp.name, title, oldest, installer })) ?? [],
    ),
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

function checkIfSound({ installer }: Program): ReturnType<Installer["check"]> {
  try {
    return installer.check();
  } catch {
    return undefined;
  }
}

/** What keeps mail away however well we are set up, each with its cure. */
export async function obstaclesOf({ name, title, oldest, installer }: Program): Promise<string[]> {
  const version = oldest && (await programVersion(name));
  const tooOld = `This is ${title} ${version}, and the mailbox needs ${oldest} or later. Run ${installer.update}.`;
  return [...(version && isOlder(version, oldest) ? [tooOld] : []), ...(installer.switchedOff?.() ?? [])];
}

async function check(program: Program): Promise<SetUp[]> {
  const { name: agent, installer } = program;
  try {
    const { folder, problems, notes = [] } = installer.check() ?? {};
    if (!problems) return [];
    const { version } = folder ? readJson<{ version: string }>(join(folder, "package.json")) : {};
    if (folder && !version) problems.push(`It runs ${folder}, which has gone. Run pi-inbox setup ${agent}.`);
    if (version && version !== VERSION)
      notes.push(
        `It runs version ${version}, and this pi-inbox is ${VERSION}. Run the newer one's pi-inbox setup ${agent}.`,
      );
    return [{ agent, version, problems: [...(await obstaclesOf(program)), ...problems], notes }];
  } catch (error) {
    return [{ agent, problems: [errorText(error)], notes: [] }];
  }
}

/** The agents that have been set up. */
export async function checkSetUps(): Promise<SetUp[]> {
  return (await Promise.all((await loadPrograms()).map(check))).flat();
}

/** A set-up of version 0.2 runs a copy of the package by its own path, and that may just have been taken away. */
function* mending(others: Program[], change: Iterable<string>): Iterable<string> {
  const isWhole = (program: Program): boolean => existsSync(checkIfSound(program)?.folder ?? "");
  const whole = others.filter(isWhole);
  yield* change;
  for (const { installer } of whole.filter((program) => !isWhole(program))) {
    yield* installer.install();
    yield installer.nextSteps;
  }
}

export function* connect(program: Program | undefined, all: Program[]): Iterable<string> {
  yield* writeLauncher();
  const others = all.filter((other) => other !== program);
  if (program) yield* mending(others, program.installer.install());
  yield* linkCommand();
}

/** The command and its launcher go with the last agent, since they are what removes the others. */
export function* disconnect(program: Program | undefined, all: Program[]): Iterable<string> {
  const others = all.filter((other) => other !== program && isSetUp(other));
  const { folder, ownsFolder } = (program && checkIfSound(program)) ?? {};
  const isNeeded = ownsFolder && others.length > 0;
  if (isNeeded) yield* writeLauncher(folder === PACKAGE);
  if (program) yield* mending(others, program.installer.remove());
  if (isNeeded) yield* linkCommand();
  if (others.length > 0) return;
  yield* unlinkCommand();
  yield* removeLauncher();
}
