// doctor: the versions that are installed and running, and why mail is not arriving.

import { checkSetUps } from "../hosts/setup/set-ups.ts";
import { describePeer, describeState, nameOf, type PeerRecord, peerOf } from "../ledger/presence.ts";
import { shortId } from "../message/names.ts";
import { errorText, factLine, plural } from "../message/text.ts";
import { Refusal } from "../post/ssh.ts";
import type { Diagnosis } from "../reports/diagnosis.ts";
import { diagnose, diagnoseTeam } from "../reports/diagnosis.ts";
import { folderAt } from "../store/files.ts";
import { VERSION } from "../store/package.ts";
import type { Output, Run, Shell } from "./command.ts";
import { EXIT, openOutbox } from "./command.ts";
import { bold, type Cell } from "./table.ts";

const releaseOf = ({ release = "0.1.0" }: PeerRecord): string => release;

function describe(peer: PeerRecord): string {
  const { agent = "pi", id } = peer;
  const state = describeState(peer, 0);
  return factLine(nameOf(peer), agent, state, `version ${releaseOf(peer)}`, `id ${shortId(id)}`);
}

function describeMember({ address, sessions, waiting }: Diagnosis & { address: string }): string {
  const states = sessions.map((peer) => `${nameOf(peer)} (${describeState(peer)})`);
  return factLine(address, ...states, waiting > 0 && `${plural(waiting, "message")} waiting`);
}

function mismatchOf(peer: PeerRecord): string[] {
  if (releaseOf(peer) === VERSION) return [];
  return [
    `${nameOf(peer)} runs version ${releaseOf(peer)}, and this pi-inbox is ${VERSION}. Upgrade the older one, and then /reload or restart the session.`,
  ];
}

/** Checks the connection to another machine, for `doctor <machine>:`. */
async function checkMachine(shell: Shell, machine: string): Promise<Output> {
  const problems: string[] = [];
  const outbox = openOutbox(shell, ".", { report: (problem) => problems.push(problem) });
  const notes: string[] = [];
  const failed = (error: Error): undefined => {
    problems.push(errorText(error));
    const isUnreachable = error.cause !== undefined && !(error.cause instanceof Refusal);
    if (isUnreachable) notes.push(`Check that "ssh ${machine.slice(0, -1)} true" works with no prompt.`);
  };
  const { peers = [], release } = (await outbox.visit(machine).catch(failed)) ?? {};
  return {
    rows: [
      [bold("Version"), factLine(`pi-inbox ${VERSION}`, release && `${release} on ${machine.slice(0, -1)}`)],
      ...peers.map((peer) => [bold("Session"), describePeer(peer)]),
      ...findings(notes, problems),
    ],
    json: { version: VERSION, farVersion: release, sessions: peers.map(peerOf), problems, notes },
    status: problems.length > 0 ? EXIT.failed : EXIT.done,
  };
}

/** `unseen` are the agents that have been set up, and in which no session of ours has started yet. */
function findings(notes: string[], problems: string[], unseen: string[] = []): Cell[][] {
  const caveat = unseen.length > 0 ? `, but mail has not been seen to work in ${unseen.join(", ")}` : "";
  return [
    ...notes.map((note): Cell[] => [{ text: "Note", color: "yellow" }, note]),
    ...problems.map((problem): Cell[] => [{ text: "Problem", color: "red" }, problem]),
    ...(problems.length === 0 ? [[{ text: "Result", color: "green" } as const, `No problem found${caveat}.`]] : []),
  ];
}

export const doctor: Run = async ([path], _, shell) => {
  if (path?.endsWith(":") && !folderAt(path)) return checkMachine(shell, path);
  const reported = new Set<string>();
  const { home, self } = openOutbox(shell, path, { report: (problem) => reported.add(problem) });
  const found = await diagnose(home, self.project);
  const { inbox, sessions, waiting } = found;
  const team = await diagnoseTeam(home, self.project);
  const setUps = await checkSetUps(home);
  const problems = [
    ...reported,
    ...found.problems,
    ...[(await home.notifier.check()) ?? []].flat(),
    ...team.flatMap(({ address, problems }) => problems.map((problem) => `${address}: ${problem}`)),
    ...setUps.flatMap(({ agent, problems }) => problems.map((problem) => `${agent}: ${problem}`)),
  ];
  const notes = [
    ...found.notes,
    ...[found, ...team].flatMap((each) => each.sessions).flatMap(mismatchOf),
    ...setUps.flatMap(({ agent, notes }) => notes.map((note) => `${agent}: ${note}`)),
  ];
  const installed = setUps.flatMap(({ agent, version }) => (version ? `${version} in ${agent}` : []));
  const rows: Cell[][] = [
    [bold("Version"), factLine(`pi-inbox ${VERSION}`, ...installed)],
    [bold("Inbox"), inbox],
    ...sessions.map((peer) => [bold("Session"), describe(peer)]),
    ...(waiting > 0 ? [[bold("Mail"), `${plural(waiting, "message")} will arrive when a session there is idle.`]] : []),
    ...team.map((other) => [bold("Team"), describeMember(other)]),
    ...findings(
      notes,
      problems,
      setUps.flatMap(({ agent, hasLoaded }) => (hasLoaded ? [] : agent)),
    ),
  ];
  const jsonOf = (peers: PeerRecord[]): object[] =>
    peers.map((peer) => ({ ...peerOf(peer), version: releaseOf(peer) }));
  const members = team.map(({ address, project, sessions, waiting }) => ({
    address,
    project,
    sessions: jsonOf(sessions),
    waiting,
  }));
  return {
    rows,
    json: { version: VERSION, inbox, sessions: jsonOf(sessions), waiting, team: members, problems, notes, setUps },
    status: problems.length > 0 ? EXIT.failed : EXIT.done,
  };
};
