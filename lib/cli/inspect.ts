// list, peers, release, prune and doctor.
import { perform, RELEASE } from "../mailbox/actions.ts";
import { describePeer, describePeerTo } from "../mailbox/address.ts";
import { diagnose } from "../mailbox/diagnosis.ts";
import { describeRow, inspect } from "../mailbox/overview.ts";
import { peerOf } from "../mailbox/presence.ts";
import { fileNameOf } from "../message/id.ts";
import { oneLine, plural } from "../message/text.ts";
import { prune as pruneArchive } from "../sources/inbox/archive.ts";
import { lifeOf } from "../store/owner.ts";
import { EXIT, millisecondsOf, openScript, type Run, UsageError } from "./command.ts";
import { checkSetUps } from "./setup/setup.ts";

export const list: Run = async ([path]) => {
  const mailbox = openScript(path);
  const rows = await inspect(mailbox, mailbox.host.identity().project);
  return {
    text: rows.map(describeRow).join("\n") || `No mail in ${oneLine(mailbox.inbox.spool.dir)}.`,
    json: rows.map(({ state, name, from, subject, reason, at }) => ({
      state,
      name,
      from,
      subject,
      reason,
      at: new Date(at),
    })),
  };
};

export const peers: Run = async () => {
  const running = openScript().peers();
  return {
    text: running.map((peer) => describePeerTo("", peer)).join("\n") || "No session is running.",
    json: running.map(peerOf),
  };
};

export const release: Run = async ([file, path]) => {
  if (file === undefined) throw new UsageError("A file name or message id is missing.");
  const mailbox = openScript(path);
  const held = (await inspect(mailbox, mailbox.host.identity().project)).filter(RELEASE.appliesTo);
  const row = held.find(
    ({ name, path, mail }) =>
      [name, path, `.claude-inbox/${name}`, mail?.message?.id].includes(file) || name === fileNameOf(file),
  );
  if (!row)
    throw new Error(
      `No held file is called "${file}" in ${mailbox.inbox.spool.dir}. pi-inbox list shows what is held.`,
    );
  const { owner } = row.held?.claim.record ?? {};
  if (owner && !row.held?.claim.untrustedReason && lifeOf(owner) === "alive") {
    throw new Error(`Process ${owner.pid} may still store it. Type /inbox release in that session, or end it.`);
  }
  return { text: perform(RELEASE, mailbox, row), json: { released: row.held?.claim.names ?? [row.name] } };
};

export const prune: Run = async ([path], flags) => {
  const age = flags["older-than"];
  if (age === undefined) throw new UsageError("prune needs --older-than, such as --older-than 30d.");
  const before = Date.now() - millisecondsOf("older-than", age);
  const { inbox, journal } = openScript(path);
  const deleted = pruneArchive(inbox.spool, before);
  journal.prune(before);
  return { text: `Deleted ${plural(deleted, "file")} from ${oneLine(inbox.spool.archive)}.`, json: { deleted } };
};

export const doctor: Run = async ([path]) => {
  const reported = new Set<string>();
  const mailbox = openScript(path, undefined, (problem) => reported.add(problem));
  const found = await diagnose(mailbox, mailbox.host.identity().project);
  const { inbox, sessions, waiting } = found;
  const setUps = checkSetUps();
  const problems = [
    ...reported,
    ...found.problems,
    ...setUps.flatMap(({ agent, problems }) => problems.map((problem) => `${agent}: ${problem}`)),
  ];
  const facts = [`Inbox: ${inbox}`, ...sessions.map((peer) => `Session: ${describePeer(peer)}`)];
  if (waiting > 0) facts.push(`${plural(waiting, "message")} will arrive when a session there is idle.`);
  const verdict = problems.length > 0 ? problems.map((problem) => `Problem: ${problem}`) : ["No problem found."];
  return {
    text: [...facts, ...verdict].map(oneLine).join("\n"),
    json: { inbox, sessions: sessions.map(peerOf), waiting, problems, setUps },
    status: problems.length > 0 ? EXIT.failed : EXIT.done,
  };
};
