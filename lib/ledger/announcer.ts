// Writes a session's own presence record. It imports little, because an agent loads it before it is up.

import { join } from "node:path";
import type { Obstacle } from "../delivery/reason.ts";
import type { HopCount, Owner, Transcript } from "../delivery/source.ts";
import { remove } from "../store/door.ts";
import { digest, makePrivateDir } from "../store/files.ts";
import { VERSION } from "../store/package.ts";
import { readRecordIfSound, writeRecord } from "../store/record.ts";
import type { Leased } from "./leases.ts";
import type { Peer } from "./states.ts";

export interface PeerRecord extends Leased {
  /** The code of `blocked`. */
  cause?: Obstacle;
  agentVersion?: string;
  /** With `holdBacklog`: files from before this time are held. */
  backlogBefore?: number;
  /** The hop count of this session's next message. `pi-inbox` in its shell reads it. */
  travel?: HopCount;
  /** The hop count to use instead if the transcript shows work since that place. */
  ifWorked?: { travel: HopCount; since: Transcript };
  /** The process that holds the session, if the agent outlives it. */
  helper?: Owner;
}

export class Announcer {
  protected readonly dir: string;
  protected readonly namesDir: string;
  #announced?: PeerRecord;
  #written?: PeerRecord;

  constructor(stateDir: string) {
    this.dir = join(stateDir, "peers");
    this.namesDir = join(stateDir, "names");
  }

  /** Writes only if something has changed. Returns the record as others see it. */
  announce(self: PeerRecord): PeerRecord {
    if (this.#written && JSON.stringify(self) === JSON.stringify(this.#announced)) return this.#written;
    // A state can be older than this object, as after a reload.
    const before = this.#written ?? readRecordIfSound<PeerRecord>(this.#pathOf(self));
    this.#announced = self;
    this.#written = { ...self, since: before?.state === self.state ? before.since : Date.now(), release: VERSION };
    makePrivateDir(this.dir);
    writeRecord(this.#pathOf(self), this.#written);
    return this.#written;
  }

  withdraw(self: Pick<PeerRecord, "id" | "name" | "project" | "owner">): void {
    this.#announced = this.#written = undefined;
    this.retire(this.#pathOf(self), self);
  }

  protected retire(path: string, { name, project }: Pick<Peer, "name" | "project">): void {
    try {
      if (name) makePrivateDir(this.namesDir);
      if (name)
        writeRecord(join(this.namesDir, `${digest(`${name.toLowerCase()}\n${project}`)}.json`), {
          name,
          project,
          at: Date.now(),
        });
      remove(path);
    } catch {
      // The record names a dead process by then, and the next listing tries again.
    }
  }

  #pathOf({ id, owner }: Pick<PeerRecord, "id" | "owner">): string {
    return join(this.dir, `${owner.pid}-${digest(owner.host + id)}.json`);
  }
}
