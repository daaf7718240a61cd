// One parent's children on disk. Each child has a folder with its transcript and its sidecar, which is the record of
// all else that we remember of the child.
import { randomBytes } from "node:crypto";
import { mkdirSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import type { HopCount, Owner } from "../delivery/source.ts";
import { isSameName } from "../message/names.ts";
import { namesIn } from "../store/door.ts";
import { digest, makePrivateDir } from "../store/files.ts";
import { readRecord, writeRecord } from "../store/records.ts";
import { SessionError } from "./requests.ts";

export interface Spent {
  ms: number;
  tokens: number;
  /** The cost in dollars. */
  cost: number;
}

export const NOTHING_SPENT: Spent = { ms: 0, tokens: 0, cost: 0 };

export function sumOf(a = NOTHING_SPENT, b = NOTHING_SPENT): Spent {
  return { ms: a.ms + b.ms, tokens: a.tokens + b.tokens, cost: a.cost + b.cost };
}

export interface Sidecar {
  id: string;
  parent: string;
  label: string;
  cwd: string;
  /** The child's model, as `provider/id`. */
  model: string;
  thinking?: string;
  /** The tools to which the child was limited, if it was. */
  tools?: string[];
  /** Release 0.1 wrote this when the parent was refused trust for the folder. */
  distrusted?: boolean;
  createdAt: number;
  /** How many results the child has had. The file of the next result is named after this count. */
  results: number;
  /** How many of the child's results the parent has read in the child's history. */
  seen?: number;
  /** What the child has spent on the work that has ended. */
  spent?: Spent;
  /** The id in the ledger of the last prompt that the child was given. */
  task?: string;
  /** The hop count of the last thing that the child and its parent passed to each other. */
  travel?: HopCount;
  /** Whether the child has work whose result is not stored yet. */
  active: boolean;
  /** The child's latest process. `runner` is the parent's process that started it. */
  process?: Owner;
  runner?: Owner;
  archived?: { at: number; summary: string };
}

const ID = /^s-[0-9a-f]{8}$/;
const SIDECAR = "sidecar.json";

export class Sidecars {
  readonly parent: string;
  readonly dir: string;
  readonly #trash: string;

  constructor(stateDir: string, parent: string) {
    this.parent = parent;
    this.dir = join(stateDir, "sessions", digest(parent));
    this.#trash = join(stateDir, "trash");
  }

  /**
   * Returns a child's folder. Every path is made here, where the id is checked, so that no id can lead outside the
   * parent's folder.
   */
  dirOf(id: string): string {
    if (!ID.test(id)) throw unknown(id);
    return join(this.dir, id);
  }

  create(fields: Pick<Sidecar, "label" | "cwd" | "model" | "thinking" | "tools">): Sidecar {
    const id = `s-${randomBytes(4).toString("hex")}`;
    const sidecar = { id, parent: this.parent, ...fields, createdAt: Date.now(), results: 0, active: false };
    makePrivateDir(this.dir);
    mkdirSync(this.dirOf(id), { mode: 0o700 });
    writeRecord(join(this.dirOf(id), SIDECAR), sidecar);
    return sidecar;
  }

  get(id: string): Sidecar {
    const sidecar = readRecord<Sidecar>(join(this.dirOf(id), SIDECAR));
    if (!sidecar) throw unknown(id);
    return sidecar;
  }

  /** Finds a child by its id, or by a label that only one child has. */
  find(called: string): Sidecar {
    const [only, ...others] = ID.test(called) ? [] : this.all().filter(({ label }) => isSameName(label, called));
    if (!only || others.length === 0) return only ?? this.get(called);
    const candidates = [only, ...others].map(
      ({ id, cwd, archived }) => `${id} (${archived ? "archived, " : ""}in ${cwd})`,
    );
    throw new SessionError(`Several children are called "${called}": ${candidates.join(", ")}.`, "Use an id.");
  }

  update(id: string, change: Partial<Sidecar>): void {
    writeRecord(join(this.dirOf(id), SIDECAR), { ...this.get(id), ...change });
  }

  /**
   * Returns all the children, oldest first. A sidecar that cannot be read is left out, and `get` says what is wrong
   * with it.
   */
  all(): Sidecar[] {
    const readable = (id: string): Sidecar[] => {
      try {
        return [this.get(id)];
      } catch {
        return [];
      }
    };
    return namesIn(this.dir)
      .flatMap(readable)
      .sort((a, b) => a.createdAt - b.createdAt);
  }

  /** Deletes the folder of a child that never started, and so has nothing to keep. */
  erase(id: string): void {
    rmSync(this.dirOf(id), { recursive: true, force: true });
  }

  /** Moves a child's folder to the trash, and returns the folder's new path. */
  trash(id: string): string {
    const path = join(this.#trash, `${id}-${Date.now()}`);
    makePrivateDir(this.#trash);
    renameSync(this.dirOf(id), path);
    return path;
  }
}

function unknown(id: string): SessionError {
  return new SessionError(`You have no child session "${id}".`, "list_my_sessions shows their ids.");
}
