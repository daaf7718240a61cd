// The scripts that wait for an answer. A script's address says until when it waits, but a laptop's sleep can put that off.

import { join } from "node:path";
import type { Owner } from "../delivery/source.ts";
import { sessionPart } from "../message/address.ts";
import type { Headers } from "../message/headers.ts";
import { scriptDeadline } from "../message/names.ts";
import { namesIn, remove, statOf } from "../store/door.ts";
import { digest, makePrivateDir } from "../store/files.ts";
import { lifeOf } from "../store/owner.ts";
import { readRecordIfSound, writeRecord } from "../store/record.ts";

interface Wait {
  /** While it waits. */
  owner?: Owner;
  /** The session in whose shell it asked, which gets a late answer. */
  session?: string;
}

const KEPT_MS = 7 * 86_400_000;

export class Scripts {
  readonly #dir: string;

  constructor(stateDir: string) {
    this.#dir = join(stateDir, "scripts");
  }

  /** With neither field, the question is forgotten. */
  set(questionId: string, wait: Wait): void {
    try {
      if (!wait.owner && !wait.session) return void remove(this.#pathOf(questionId));
      makePrivateDir(this.#dir);
      for (const path of namesIn(this.#dir).map((name) => join(this.#dir, name)))
        if (Date.now() - (statOf(path)?.mtimeMs ?? 0) > KEPT_MS) remove(path);
      writeRecord(this.#pathOf(questionId), wait);
    } catch {
      // The deadline in its address still counts.
    }
  }

  /** Who is to have a message that is addressed to a script. Undefined for any other message. */
  takerOf({ to, "in-reply-to": questionId = "" }: Headers): "script" | "nobody" | { session: string } | undefined {
    const deadline = scriptDeadline(sessionPart(to));
    if (deadline === 0) return undefined;
    const wait = readRecordIfSound<Wait>(this.#pathOf(questionId));
    const life = wait?.owner ? lifeOf(wait.owner) : wait ? "dead" : "unknown";
    if (life === "alive" || (life === "unknown" && Date.now() < deadline)) return "script";
    return wait?.session ? { session: wait.session } : "nobody";
  }

  #pathOf(questionId: string): string {
    return join(this.#dir, `${digest(questionId)}.json`);
  }
}
