// `setup`: lists the agents that are installed, connects them, and undoes that.
import { type Change, describeByHand, describeChange } from "../hosts/setup/change.ts";
import { writeLauncher } from "../hosts/setup/launcher.ts";
import { whileLocked } from "../hosts/setup/lock.ts";
import { connect, disconnect, isSetUp, judgeProgram, loadPrograms, type Program } from "../hosts/setup/set-ups.ts";
import { errorText, suggest } from "../message/text.ts";
import { findProgram } from "../store/platform/programs.ts";
import { ERROR_CODES, EXIT, type Output, type Run } from "./command.ts";
import { type Flags, UsageError } from "./flags.ts";
import { bold, dim } from "./table.ts";

interface Report {
  agent: string;
  changes: string[];
  /** Why the set-up has failed, or will get no mail. */
  problems: string[];
  /** What is left for the user to do. */
  next: string[];
}

function describeNoAgent(all: Program[]): string {
  return `None of ${all.map(({ name }) => name).join(", ")} is on the PATH. Others can run pi-inbox read.`;
}

function listing(all: Program[]): Output {
  const found = all
    .map((each) => ({ agent: each.name, program: findProgram(each.name), isSetUp: isSetUp(each) }))
    .filter(({ program, isSetUp }) => program || isSetUp);
  const advice = found.some(({ isSetUp }) => !isSetUp) ? "pi-inbox setup --all connects them." : undefined;
  return {
    rows: found.map(({ agent, program, isSetUp }) => [bold(agent), isSetUp ? "set up" : "not set up", dim(program)]),
    text: found.length === 0 ? describeNoAgent(all) : advice,
    json: found,
  };
}

function make(step: Change, isDry = false): string {
  if (!isDry) step.make();
  return describeChange(step, !isDry);
}

/** Every agent's set-up runs the launcher, so no agent's settings are touched unless this has succeeded. */
function installLauncher(isDry = false): string[] {
  try {
    return Array.from(writeLauncher(), (step) => make(step, isDry));
  } catch (error) {
    throw new Error(`No agent was set up, because the package could not be installed. ${errorText(error)}`);
  }
}

/** Sets up one agent program, or undoes that. With no program, only the `pi-inbox` command is installed or removed. */
async function change(program: Program | undefined, chosen: Program[], all: Program[], flags: Flags): Promise<Report> {
  const { remove, "dry-run": isDry = false } = flags;
  const { name: agent = "pi-inbox", installer } = program ?? {};
  const report: Report = { agent, changes: [], problems: [], next: [] };
  const { changes, problems, next } = report;
  let isHindered = false;
  try {
    const { obstacles = [], untested } = program && !remove ? await judgeProgram(program) : {};
    problems.push(...obstacles);
    isHindered = obstacles.length > 0;
    if (untested) next.push(`${agent}: ${untested} Once you have started it, pi-inbox doctor says whether it works.`);
    for (const step of remove ? disconnect(program, chosen, all, isDry) : connect(program, chosen, all)) {
      const byHand = typeof step === "object" && describeByHand(step);
      if (byHand) problems.push(byHand);
      else if (typeof step === "string") next.push(step);
      else changes.push(make(step, isDry));
    }
  } catch (error) {
    // A program that is too old fails with an error that does not say so. The obstacle that we have reported is clearer.
    if (!isHindered) problems.push(errorText(error));
  }
  const restart = changes.length > 0 && `Restart it if it is running, since it still has the mailbox loaded.`;
  const step = remove ? restart : installer?.nextSteps;
  if (program && step && problems.length === 0 && !isDry) next.push(`${agent}: ${step}`);
  return report;
}

/** Puts the reports into words. With `isOne`, the user has named the agent, so the agent's lines need no title. */
function describe(reports: Report[], isOne: boolean, isRemoval = false): string {
  const sections = reports.map(({ agent, changes, problems }) => {
    const unchanged = isRemoval ? `${agent} is not set up, so nothing was changed.` : `${agent} is set up already.`;
    const text = [...changes, ...problems].join("\n") || unchanged;
    return isOne ? text : `${agent}:\n${text.replace(/^/gm, "  ")}`;
  });
  const next = [...new Set(reports.flatMap((report) => report.next))].join("\n").replace(/^(?=.)/gm, "  ");
  return [...sections, ...(next ? [`What is left to do:\n${next}`] : [])].join("\n\n");
}

export const setup: Run = async ([name], flags) => {
  const { remove, all: wantsAll, "dry-run": isDry } = flags;
  const all = await loadPrograms();
  const names = all.map((program) => program.name);
  const named = all.find((program) => program.name === name);
  if (name !== undefined && !named)
    throw new UsageError(`setup takes one of ${names.join(", ")}.${suggest(name, names)}`);
  if (named && wantsAll) throw new UsageError("Give an agent or --all, not both.");
  if (!named && !wantsAll && (remove || isDry))
    throw new UsageError(`--${remove ? "remove" : "dry-run"} needs an agent, or --all.`);
  if (!named && !wantsAll) return listing(all);

  const changeAll = async (): Promise<Report[]> => {
    // The first agent can hold the copy of the package that the others run, so it is the last to go.
    const found = remove ? all.filter(isSetUp).reverse() : all.filter((each) => findProgram(each.name));
    const chosen = named ? [named] : found;
    const launcher = remove ? [] : installLauncher(isDry);
    const reports: Report[] = [];
    for (const program of chosen.length > 0 ? chosen : [undefined])
      reports.push(await change(program, chosen, all, flags));
    reports[0]?.changes.unshift(...launcher);
    if (chosen.length === 0 && !remove)
      reports[0]?.next.unshift(`${describeNoAgent(all)} Install one, and run setup again.`);
    return reports;
  };
  const reports = await (isDry ? changeAll() : whileLocked(changeAll));
  const json = reports.map(({ problems, ...report }) =>
    problems.length > 0 ? { ...report, error: problems.join("\n"), code: ERROR_CODES[EXIT.failed] } : report,
  );
  const isFailure = reports.some(({ problems }) => problems.length > 0);
  return {
    text: describe(reports, !!named, remove),
    json: named ? json[0] : json,
    status: isFailure ? EXIT.failed : EXIT.done,
    isFailure,
  };
};
