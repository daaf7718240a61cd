// Takes a finished message to where it waits: an inbox or a tray here, or an inbox on another machine.

import { basename, join } from "node:path";
import { steadyNow } from "../delivery/clock.ts";
import { discard, ensureDiscardedDir } from "../inbox/archive.ts";
import { inboxOf } from "../inbox/folder.ts";
import { checkMessage, type Posted, post } from "../inbox/post.ts";
import { Tray } from "../inbox/tray.ts";
import type { Home } from "../ledger/home.ts";
import type { JournalEntry } from "../ledger/journal.ts";
import { nameOf } from "../ledger/presence.ts";
import { formatAddress, parseAddress } from "../message/address.ts";
import type { Headers } from "../message/headers.ts";
import { fileNameOf } from "../message/id.ts";
import { digest, makePrivateDir } from "../store/files.ts";
import { Spool } from "../store/spool.ts";
import type { Target } from "./address.ts";
import { type Correspondence, entryOf } from "./correspondence.ts";
import type { Courier } from "./courier.ts";
import { type Draft, notifyOfMail, statusOf } from "./draft.ts";
import { PATIENCE_MS } from "./machines.ts";
import type { Route } from "./routes.ts";

export interface Dispatched extends Posted {
  target: Target;
  /** To another machine. */
  route?: Route;
  /** What will become of it, in a sentence. */
  status: string;
}

interface Parts {
  home: Home;
  correspondence: Correspondence;
  courier: Courier;
  hasHeir: boolean;
}

interface Outgoing {
  target: Target;
  headers: Headers;
  body: string | Buffer;
  /** For its entry in the journal. */
  fields: Partial<JournalEntry>;
  draft: Draft;
}

/** Each container may know a project by another path. */
function withWayBack({ routes }: Home, { project, tray }: Target, headers: Headers): Headers {
  const { path, session } = parseAddress(headers["reply-to"]);
  if (!path) return headers;
  if (path === project || tray) return { ...headers, "reply-to": formatAddress({ path: ".", session }) };
  return { ...headers, origin: routes.originFor(path, project) };
}

async function write({ home, correspondence }: Parts, outgoing: Outgoing): Promise<Dispatched> {
  const { target, body, fields, draft } = outgoing;
  const { project, isUser, tray, isDiscarded } = target;
  const headers = withWayBack(home, target, outgoing.headers);
  if (isUser) makePrivateDir(project);
  const record = (event: JournalEntry["event"], { id, path }: Posted, more = {}): void =>
    correspondence.record({ ...entryOf(event, project, { id, name: basename(path), headers }), ...more });
  const recordSent = (posted: Posted, bytes: Buffer): void =>
    record("sent", posted, { ...fields, tray, digest: headers.sender === "person" ? digest(bytes, 32) : undefined });
  const spool = new Spool(inboxOf(project));
  const folder = (): string =>
    tray ? new Tray(project, tray).ensure() : isDiscarded ? ensureDiscardedDir(spool) : spool.dir;
  const posted = await post(project, headers, body, recordSent, folder);
  const taker = tray ? undefined : home.scripts.takerOf(headers);
  // Nobody may ever run in the folder where that script waited.
  if (isDiscarded || (taker === "nobody" && discard(spool, basename(posted.path)))) record("discarded", posted);
  if (isUser) notifyOfMail(home, posted.id, headers, body);
  return { ...posted, target, status: statusOf(target, posted.id, draft, taker) };
}

async function carry({ courier, hasHeir }: Parts, outgoing: Outgoing): Promise<Dispatched> {
  const { machine = "", there = "" } = outgoing.target;
  const [body, { draft }] = [Buffer.from(outgoing.body), outgoing];
  const deadline = steadyNow() + Math.min(draft.patienceMs || Infinity, PATIENCE_MS);
  checkMessage(outgoing.headers, body);
  const target = await courier.machines.resolve(machine, there, deadline, !!outgoing.headers["in-reply-to"]);
  const [reader, another] = target.readers.map(nameOf);
  const headers = { ...outgoing.headers, to: target.to };
  const fields = {
    ...outgoing.fields,
    reader: another || !reader ? `${machine}:${target.to ?? basename(target.project)}` : reader,
  };
  const { id, isRepeat, route } = await courier.post({ target, headers, body, fields, hasHeir }, deadline);
  const status = (isRepeat ? "It had arrived already. " : "") + statusOf(target, id, draft, undefined);
  return { id, path: `${machine}:${join(inboxOf(target.project), fileNameOf(id))}`, target, route, status };
}

export function dispatch(parts: Parts, outgoing: Outgoing): Promise<Dispatched> {
  return (outgoing.target.machine ? carry : write)(parts, outgoing);
}
