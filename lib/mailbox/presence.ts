// Who is running where: one record for each live session, under the agent dir.
import { rmSync } from "node:fs";
import { join } from "node:path";
import type { Owner } from "../delivery/source.ts";
import { digest, namesIn } from "../store/files.ts";
import { lifeOf, thisProcess } from "../store/owner.ts";
import { makePrivateDir, readRecord, writeRecord } from "../store/record.ts";

export interface Peer {
  id: string;
  name?: string;
  /** A real path. */
  project: string;
  busy: boolean;
  /** Why it takes no mail although it is idle. */
  blocked?: string;
}

export class Presence {
  readonly #dir: string;

  constructor(stateDir: string) {
    this.#dir = join(stateDir, "peers");
  }

  announce(peer: Peer): void {
    makePrivateDir(this.#dir);
    writeRecord(this.#pathOf(peer.id), { ...peer, owner: thisProcess() });
  }

  withdraw(id: string): void {
    rmSync(this.#pathOf(id), { force: true });
  }

  /** The running sessions on this host. Removes the records of dead ones. */
  list(): Peer[] {
    return namesIn(this.#dir).flatMap((name) => {
      const path = join(this.#dir, name);
      try {
        const record = readRecord<Peer & { owner: Owner }>(path);
        if (!record) return [];
        const { owner, ...peer } = record;
        const life = lifeOf(owner);
        if (life === "gone") rmSync(path, { force: true });
        return life === "alive" ? [peer] : [];
      } catch {
        // A record that we cannot read may be a later release's. It hides no other session.
        return [];
      }
    });
  }

  #pathOf(id: string): string {
    return join(this.#dir, `${process.pid}-${digest(thisProcess().host + id)}.json`);
  }
}
