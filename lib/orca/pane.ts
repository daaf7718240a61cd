// What we keep on disk for one Orca pane, through restarts of the agent and of the app.

import { readFileSync, renameSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Owner } from "../delivery/source.ts";
import { namesIn, unlessGone, writeAtomically } from "../store/door.ts";
import { digest, makePrivateDir } from "../store/files.ts";
import { earlierOrcaRequest } from "../store/migrate.ts";
import { lifeOf } from "../store/owner.ts";
import { put } from "../store/put.ts";
import { readRecord, readRecordIfSound, recordName, writeRecord } from "../store/records.ts";
import { Spool } from "../store/spool.ts";
import type { OrcaMessage } from "./reply.ts";

/** Which mailbox a `check` reads. With neither field, Orca picks the pane's Run, its Dispatch or its terminal. */
export interface OrcaAddress {
  runId?: string;
  /** A handle, or `dispatch:<id>`. */
  terminal?: string;
}

/** A `check` that may consume mail. The request is on disk from before the call until all that the call returned is saved. */
export interface CheckRequest extends OrcaAddress {
  /** Repeating the call under this id repeats its result. */
  id: string;
  flags: string[];
  /** The call was made without its id or by another terminal, so repeating it would not give the same result. */
  isUnrepeatable?: boolean;
}

/** A message that Orca no longer has for us, and that has no receipt yet. */
export interface Saved {
  message: OrcaMessage;
  runId?: string;
  place: number;
}

interface Memory {
  /** The last process that read this pane's mail. */
  reader?: Owner;
  /** The newest Run that is bound here, and the earlier ones that still are. */
  runId?: string;
  earlierRunIds?: string[];
  /** The Dispatches of this pane that may still have mail. */
  dispatchIds?: string[];
  /** Messages that a peek has shown and no call has consumed. Orca may hide them for weeks, and show them again. */
  unconsumed?: string[];
  /** The worker's questions that timed out, and whose answers have yet to come. */
  questions?: string[];
  /** The id of the Dispatch that another worker has taken over. The id is empty if Orca did not name the Dispatch. */
  replacedIn?: string;
}

const MEMORY = "pane.json";
const REQUESTS = "requests";
const SAVED = "consumed";

function filesIn(dir: string): string[] {
  return namesIn(dir).map((name) => join(dir, name));
}

/**
 * Reads a file without the size limit of `readRecord`, which a saved message can exceed. A missing file gives an empty
 * list.
 */
function readWhole<Shape>(path: string): Shape[] {
  return unlessGone(() => [JSON.parse(readFileSync(path, "utf8"))]) ?? [];
}

function writeSynced(path: string, record: object): void {
  makePrivateDir(dirname(path));
  writeAtomically(path, JSON.stringify({ version: 1, ...record }), { sync: true });
}

export class Pane {
  readonly handle: string;
  readonly key: string;
  readonly dir: string;
  #memory?: Memory;
  #saved = new Map<string, Saved[]>();
  #lastPlace = 0;

  constructor(stateDir: string, env = process.env) {
    this.handle = env.ORCA_TERMINAL_HANDLE ?? "";
    this.key = env.ORCA_PANE_KEY || this.handle;
    this.dir = join(stateDir, "orca", "panes", digest(this.key));
  }

  get memory(): Memory {
    this.#memory ??= readRecord<Memory>(join(this.dir, MEMORY)) ?? {};
    return this.#memory;
  }

  /** The Runs that are bound to this pane, oldest first. */
  get runIds(): string[] {
    const { earlierRunIds = [], runId = [] } = this.memory;
    return earlierRunIds.concat(runId);
  }

  remember(change: Memory): void {
    const memory = { ...this.memory, ...change };
    if (JSON.stringify(memory) === JSON.stringify(this.memory)) return;
    makePrivateDir(this.dir);
    writeRecord(join(this.dir, MEMORY), memory);
    this.#memory = memory;
  }

  requests(): CheckRequest[] {
    const earlier = earlierOrcaRequest(this.memory);
    if (earlier) {
      this.open({ ...earlier, flags: [] });
      this.remember({ consumption: undefined } as Memory);
    }
    return filesIn(join(this.dir, REQUESTS)).flatMap(readWhole<CheckRequest>);
  }

  open(request: CheckRequest): void {
    writeSynced(this.#pathOf(REQUESTS, request), request);
  }

  close(request: CheckRequest): void {
    rmSync(this.#pathOf(REQUESTS, request), { force: true });
  }

  save(messages: OrcaMessage[], runId?: string): void {
    for (const message of messages) {
      this.#lastPlace = Math.max(Date.now() * 1000, this.#lastPlace + 1);
      const bytes = Buffer.from(JSON.stringify({ version: 1, place: this.#lastPlace, runId, message }));
      makePrivateDir(this.dir);
      const parcel = { key: digest(message.id), name: recordName(message.id), bytes, mtime: new Date() };
      put(new Spool(join(this.dir, SAVED)), parcel, Date.now());
    }
  }

  /** Returns the messages that are consumed and saved, oldest first. */
  saved(): Saved[] {
    const paths = filesIn(join(this.dir, SAVED));
    this.#saved = new Map(paths.map((path) => [path, this.#saved.get(path) ?? readWhole<Saved>(path)]));
    return [...this.#saved.values()].flat().sort((a, b) => a.place - b.place);
  }

  discard(message: OrcaMessage): void {
    rmSync(this.#pathOf(SAVED, message), { force: true });
  }

  /** Takes over what the Run's earlier coordinators consumed and did not store, once their processes have ended. */
  adopt(runId: string): void {
    for (const other of filesIn(dirname(this.dir)).filter((dir) => dir !== this.dir)) {
      const ofRun = <Shape extends OrcaAddress>(folder: string): [string, Shape][] =>
        filesIn(join(other, folder)).flatMap((path) =>
          readWhole<Shape>(path).flatMap((record): [string, Shape][] =>
            record.runId === runId ? [[path, record]] : [],
          ),
        );
      const { reader } = readRecordIfSound<Memory>(join(other, MEMORY)) ?? {};
      if (!reader || lifeOf(reader) !== "dead") continue;
      for (const [path, { message }] of ofRun<Saved>(SAVED)) {
        makePrivateDir(join(this.dir, SAVED));
        unlessGone(() => renameSync(path, this.#pathOf(SAVED, message)));
      }
      for (const [path, request] of ofRun<CheckRequest>(REQUESTS)) {
        this.open({ ...request, isUnrepeatable: true });
        rmSync(path, { force: true });
      }
    }
  }

  #pathOf(folder: string, { id }: { id: string }): string {
    return join(this.dir, folder, `${digest(id)}.json`);
  }
}
