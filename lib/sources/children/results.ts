// Children's results, as a source of the delivery queue. Each is a text file whose first line is its title.
import { renameSync } from "node:fs";
import { join } from "node:path";
import { MAX_BATCH_MESSAGES } from "../../delivery/budget.ts";
import type { Claim, MailFilter, Offer, QueueHandle, Source, Tally } from "../../delivery/source.ts";
import { part } from "../../message/envelope.ts";
import { causeOf } from "../../message/text.ts";
import { namesIn, statOf } from "../../store/files.ts";
import { oldestFirst, Spool, type SpoolFile } from "../../store/spool.ts";
import { makePrivateDir, writeAtomically } from "../../store/write.ts";
import { claimFiles } from "../batch.ts";
import type { Sidecar, Sidecars } from "./sidecars.ts";

export interface Result {
  outcome: "finished" | "failed" | "died" | "was interrupted";
  text: string;
}

/** While other children work, a result waits for theirs until there is a lull, but no longer than the second limit. */
const LULL_MS = 750;
const GATHER_MS = 3000;

function spoolOf(sidecars: Sidecars): Spool {
  return new Spool(join(sidecars.dir, "results"));
}

/** Results are numbered, so that one which was stored just before a crash can be told from one which never was. */
export function hasResult(sidecars: Sidecars, id: string, number: number): boolean {
  const spool = spoolOf(sidecars);
  const folders = [spool.dir, ...spool.claims().map((claim) => claim.dir), spool.archive];
  return folders.some((dir) => statOf(join(dir, `${id}-${number}.md`)));
}

/** Returns the result's number. */
export function storeResult(sidecars: Sidecars, { id, label, results }: Sidecar, { outcome, text }: Result): number {
  const { dir } = spoolOf(sidecars);
  let number = results + 1;
  while (hasResult(sidecars, id, number)) number++;
  makePrivateDir(dir);
  writeAtomically(join(dir, `${id}-${number}.md`), `${label} (${id}) ${outcome}\n${text}\n`);
  return number;
}

export function moveDeliveredResults(sidecars: Sidecars, id: string, to: string): void {
  const { archive } = spoolOf(sidecars);
  for (const name of namesIn(archive)) if (name.startsWith(`${id}-`)) renameSync(join(archive, name), join(to, name));
}

export class ResultSource implements Source {
  readonly #spool: Spool;
  readonly #queue: QueueHandle;
  readonly #moreExpected: () => boolean;
  #waiting = 0;

  constructor(sidecars: Sidecars, queue: QueueHandle, moreExpected: () => boolean) {
    this.#spool = spoolOf(sidecars);
    this.#queue = queue;
    this.#moreExpected = moreExpected;
  }

  async check(filter: MailFilter): Promise<Offer | undefined> {
    const files = namesIn(this.#spool.dir)
      .map((name) => ({ name, stats: statOf(join(this.#spool.dir, name)) }))
      .filter((file): file is SpoolFile => file.stats !== undefined)
      .sort(oldestFirst);
    this.#waiting = files.length;
    const [oldest, newest] = [files[0], files.at(-1)];
    if (!oldest || !newest || filter !== "all") return undefined;
    const waitMs = Math.min(newest.stats.mtimeMs + LULL_MS, oldest.stats.mtimeMs + GATHER_MS) - Date.now();
    if (waitMs > 0 && waitMs <= LULL_MS && this.#moreExpected()) {
      this.#queue.requestCheck(waitMs);
      return undefined;
    }
    const claim: Offer["claim"] = (record, budget) => {
      const batch = claimFiles(this.#spool, files.slice(0, MAX_BATCH_MESSAGES), record, budget, {
        render: (_, text) => {
          const [title = "", ...lines] = text.split("\n");
          return part("session", title, lines.join("\n"));
        },
        failed: ({ name }, error) =>
          this.#queue.report(`Cannot claim ${name} (${causeOf(error)}). It will be retried.`),
      });
      this.#waiting -= batch?.claim.names.length ?? 0;
      return batch;
    };
    return { claim };
  }

  async claims(): Promise<Claim[]> {
    return this.#spool.claims();
  }

  isExpecting(): boolean {
    return this.#moreExpected() || namesIn(this.#spool.dir).length > 0;
  }

  tally(): Tally {
    return { waiting: this.#waiting, held: 0 };
  }
}
