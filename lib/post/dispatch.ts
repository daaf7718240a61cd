// Takes a finished message to where it waits: an inbox or a tray here, or an inbox on another machine.

import { basename, join } from "node:path";
import { ensureDiscardedDir } from "../inbox/archive.ts";
import { inboxOf, spoolOf } from "../inbox/folder.ts";
import { Tray } from "../inbox/tray.ts";
import { type Composed, checkMessage, compose, writeMessage } from "../inbox/write.ts";
import type { JournalEntry } from "../ledger/entry.ts";
import type { Home } from "../ledger/home.ts";
import { isPrivate } from "../ledger/home.ts";
import { nameOf } from "../ledger/presence.ts";
import { takerOf } from "../ledger/scripts.ts";
import { askForPrompt } from "../ledger/unprompted.ts";
import { formatAddress, parseAddress } from "../message/address.ts";
import type { Headers } from "../message/headers.ts";
import { fileNameOf, newMessageId } from "../message/id.ts";
import { causeOf, codeOf } from "../message/text.ts";
import { folderAt, makePrivateDir } from "../store/files.ts";
import type { Target } from "./address.ts";
import type { Courier } from "./courier.ts";
import type { Draft } from "./draft.ts";
import { notifyOfMail, placeOf, statusOf } from "./draft.ts";
import { PATIENCE_MS } from "./machines.ts";
import type { Route, Routes } from "./routes.ts";

/** How often a file is written again if its inbox is deleted meanwhile, as by `git clean`. */
const REWRITES = 3;

export interface Dispatched {
  id: string;
  path: string;
  target: Target;
  /** The route of a message to another machine. */
  route?: Route;
  /** What will become of the message, in a sentence. */
  status: string;
}

export interface Outgoing {
  target: Target;
  headers: Headers;
  body: Buffer;
  /** Further fields for the message's entry in the journal. */
  fields: Partial<JournalEntry>;
  draft: Draft;
}

/**
 * Adjusts the headers so that a reply can find its way back without a path, because each container may know a project by
 * a different path.
 */
function withWayBack(routes: Routes, { project, tray }: Target, headers: Headers): Headers {
  const { path, session } = parseAddress(headers["reply-to"]);
  if (!path) return headers;
  if (path === project || tray) return { ...headers, "reply-to": formatAddress({ path: ".", session }) };
  return { ...headers, origin: routes.originFor(path, project) };
}

async function write(
  { home, routes }: Courier,
  { target, body, fields, draft, ...outgoing }: Outgoing,
): Promise<Dispatched> {
  const { ledger, clock } = home;
  const { project, tray } = target;
  const headers = withWayBack(routes, target, outgoing.headers);
  const { id } = newMessageId(clock.date());
  const file = compose(headers, body, id);
  const entryOf = (event: JournalEntry["event"], more?: Partial<JournalEntry>): JournalEntry =>
    ledger.entryOf(event, project, { id, name: file.name, headers }, more);
  let isRecorded = false;
  const recordSent = (): void => {
    if (!isRecorded) ledger.recordSent(entryOf("sent", { ...fields, tray }), file.bytes);
    isRecorded = true;
  };
  const taker = tray ? undefined : takerOf(home, headers);
  const dispatched = (path = ""): Dispatched => ({
    id,
    path,
    target,
    status: statusOf(target, id, draft, taker, clock.date()),
  });
  if (taker === "ledger" || target.hasGone) {
    recordSent();
    ledger.record([entryOf("stored")]);
    return dispatched(ledger.sentCopy(project, file.name)?.path);
  }
  const isDiscarded = target.isDiscarded || taker === "nobody";
  const { dir, flush } = await place(home, { ...target, isDiscarded }, file, recordSent).catch((error) => {
    // The sender is told that nothing was sent, so nobody may be offered the ledger's copy later.
    if (isRecorded) ledger.record([entryOf("gone")]);
    throw error;
  });
  if (isDiscarded) ledger.record([entryOf("discarded")]);
  if (target.isUser) notifyOfMail(home, id, headers, body);
  const isUnserved = target.readers.length === 0 && !target.isUser && !headers["in-reply-to"] && !draft.notBefore;
  const unprompted = isUnserved ? await askForPrompt(home, project) : undefined;
  await flush.catch((error) => {
    throw new Error(`It may have arrived, but ${dir} could not be saved to its disk (${causeOf(error)}).`);
  });
  const sent = dispatched(join(dir, file.name));
  if (!unprompted) return sent;
  const status = `Queued in ${placeOf(target)}. ${unprompted.title} is open there, and takes it once the user has typed one prompt.`;
  return { ...sent, status };
}

/**
 * Writes a file into the target's folder, which is made if need be. Resolves to that folder, and to the flush that is still
 * running. The file is written in the caller's tick, so a burst keeps its order.
 */
async function place(
  home: Home,
  { project, tray, isDiscarded }: Target,
  file: Composed,
  beforeRename: () => void,
): Promise<{ dir: string; flush: Promise<void> }> {
  const spool = spoolOf(project);
  let dir = spool.dir;
  for (let triesLeft = REWRITES; ; triesLeft--) {
    try {
      if (isPrivate(home, project)) makePrivateDir(project);
      spool.ensure();
      dir = tray ? new Tray(project, tray).ensure() : isDiscarded ? ensureDiscardedDir(spool) : spool.dir;
      return { dir, ...(await writeMessage(home.clock, dir, file, beforeRename)) };
    } catch (error) {
      if (codeOf(error) === "ENOENT" && !folderAt(project))
        throw new Error(`Nothing was sent: ${project} has been renamed or removed.`);
      if (codeOf(error) !== "ENOENT" || triesLeft === 0)
        throw new Error(`Nothing was sent: cannot write to ${dir} (${causeOf(error)}).`);
    }
  }
}

async function carry(courier: Courier, outgoing: Outgoing): Promise<Dispatched> {
  const { clock } = courier.home;
  const { machine = "", there = "" } = outgoing.target;
  const { body, draft } = outgoing;
  const deadline = clock.now() + Math.min(draft.patienceMs || Infinity, PATIENCE_MS);
  const target = await courier.machines.resolve(machine, there, deadline, !!outgoing.headers["in-reply-to"]);
  const [reader, another] = target.readers.map(nameOf);
  const headers = { ...outgoing.headers, to: target.to };
  const fields = {
    ...outgoing.fields,
    reader: another || !reader ? `${machine}:${target.to ?? basename(target.project)}` : reader,
  };
  const { id, isRepeat, route } = await courier.post({ target, headers, body, fields }, deadline);
  const status = (isRepeat ? "It had arrived already. " : "") + statusOf(target, id, draft, undefined, clock.date());
  return { id, path: `${machine}:${join(inboxOf(target.project), fileNameOf(id))}`, target, route, status };
}

export function dispatch(courier: Courier, outgoing: Outgoing): Promise<Dispatched> {
  checkMessage(outgoing.headers, outgoing.body);
  return (outgoing.target.machine ? carry : write)(courier, outgoing);
}
