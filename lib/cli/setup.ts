// `setup`: lists the agents that are installed, connects them, and undoes that.
import { findAgent } from "../hosts/setup/installer.ts";
import { connect, disconnect, isSetUp, loadPrograms, obstaclesOf, type Program } from "../hosts/setup/set-ups.ts";
import { errorText, suggest } from "../message/text.ts";
import { ERROR_CODES, EXIT, type Output, type Run } from "./command.ts";
import { UsageError } from "./flags.ts";
import { bold, dim } from "./table.ts";

interface Report {
  agent?: string;
  changes: string[];
  /** Why it failed, or will get no mail. */
  error?: string;
  text: string;
}

function listing(all: Program[]): Output {
  const found = all
    .map((each) => ({ agent: each.name, program: findAgent(each.name), isSetUp: isSetUp(each) }))
    .filter(({ program, isSetUp }) => program || isSetUp);
  const none = `None of ${all.map(({ name }) => name).join(", ")} is on the PATH. Others can run pi-inbox read.`;
  const advice = found.some(({ isSetUp }) => !isSetUp) ? "pi-inbox setup --all connects them." : undefined;
  return {
    rows: found.map(({ agent, program, isSetUp }) => [bold(agent), isSetUp ? "set up" : "not set up", dim(program)]),
    text: found.length === 0 ? none : advice,
    json: found,
  };
}

/** With no program, it is only the command that comes or goes. */
async function change(program: Program | undefined, all: Program[], remove = false): Promise<Report> {
  const { name: agent = "pi-inbox", installer } = program ?? {};
  const changes: string[] = [];
  const problems: string[] = [];
  try {
    if (program && !remove) problems.push(...(await obstaclesOf(program)));
    for (const line of (remove ? disconnect : connect)(program, all)) changes.push(line);
  } catch (error) {
    // A program that is too old fails in words of its own, which do not say so.
    if (problems.length === 0) problems.push(errorText(error));
  }
  if (problems.length > 0)
    return { agent, changes, error: problems.join("\n"), text: [...changes, ...problems].join("\n") };
  const unchanged = remove ? `${agent} is not set up, so nothing was changed.` : `${agent} is set up already.`;
  return {
    agent,
    changes,
    text: [changes.join("\n") || unchanged, !remove && installer?.nextSteps].filter(Boolean).join("\n"),
  };
}

export const setup: Run = async ([name], { remove, all: wantsAll }) => {
  const all = await loadPrograms();
  const names = all.map((program) => program.name);
  const named = all.find((program) => program.name === name);
  if (name !== undefined && !named)
    throw new UsageError(`setup takes one of ${names.join(", ")}.${suggest(name, names)}`);
  if (named && wantsAll) throw new UsageError("Give an agent or --all, not both.");
  if (!named && !wantsAll && remove) throw new UsageError("--remove needs an agent, or --all.");
  if (!named && !wantsAll) return listing(all);

  // The first agent can hold the copy of the package that the others run, so it is the last to go.
  const chosen = named ? [named] : remove ? all.filter(isSetUp).reverse() : all.filter((each) => findAgent(each.name));
  const reports: Report[] = [];
  for (const program of chosen.length > 0 ? chosen : [undefined]) reports.push(await change(program, all, remove));
  const json = reports.map(({ text: _, ...report }) => ({ ...report, code: report.error && ERROR_CODES[EXIT.failed] }));
  const isFailure = reports.some(({ error }) => error);
  return {
    text: reports.map(({ agent, text }) => (named ? text : `${agent}:\n${text.replace(/^/gm, "  ")}`)).join("\n\n"),
    json: named ? json[0] : json,
    status: isFailure ? EXIT.failed : EXIT.done,
    isFailure,
  };
};
