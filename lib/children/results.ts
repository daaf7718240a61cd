// Children's results, as a source of the delivery queue. Each is a text file whose first line is its title.
import { renameSync } from "node:fs";
import { join } from "node:path";
import { MAX_BATCH_MESSAGES } from "../delivery/budget.ts";
import type { Claim, MailFilter, Offer, QueueHandle, Source, Tally } from "../delivery/source.ts";
import { claimFiles } from "../inbox/batch.ts";
import { NOTES, part } from "../message/envelope.ts";
import { causeOf } from "../message/text.ts";
import { namesIn, statOf, unlessGone, writeAtomically } from "../store/door.ts";
import { makePrivateDir } from "../store/files.ts";
import { isSameProcess, lifeOf } from "../store/owner.ts";
import { oldestFirst, Spool, type SpoolFile } from "../store/spool.ts";
import type { Sidecar, Sidecars, Spent } from "./sidecars.ts";

export interface Result {
  /** Completes the title: `finished`, `failed`, `died`, `asks` and so on. */
  outcome: string;
  text: string;
  spent?: Spent;
  /** It has used tools since its parent last heard from it. */
  worked?: boolean;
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

export function isDelivered(sidecars: Sidecars, id: string, number: number): boolean {
  return statOf(join(spoolOf(sidecars).archive, `${id}-${number}.md`)) !== undefined;
}

/** Files away the waiting results that the parent has read in the child's history. */
export function archiveSeenResults(sidecars: Sidecars, { id, seen = 0 }: Sidecar): void {
  const spool = spoolOf(sidecars);
  for (const name of namesIn(spool.dir)) {
    if (!name.startsWith(`${id}-`) || Number.parseInt(name.slice(id.length + 1), 10) > seen) continue;
    spool.ensureArchive();
    unlessGone(() => renameSync(join(spool.dir, name), join(spool.archive, name)));
  }
}

/** Returns the result's number. */
export function storeResult(
  sidecars: Sidecars,
  { id, label, results }: Sidecar,
  { outcome, text, spent }: Result,
): number {
  const { dir } = spoolOf(sidecars);
  let number = results + 1;
  while (hasResult(sidecars, id, number)) number++;
  makePrivateDir(dir);
  const last = outcome === "asks" ? NOTES.howToAnswer.of(id) : spent && NOTES.spent.of(spent);
  writeAtomically(join(dir, `${id}-${number}.md`), `${label} (${id}) ${outcome}\n${text}\n${last ? `${last}\n` : ""}`);
  return number;
}

export function moveDeliveredResults(sidecars: Sidecars, id: string, to: string): void {
  const { archive } = spoolOf(sidecars);
  for (const name of namesIn(archive)) if (name.startsWith(`${id}-`)) renameSync(join(archive, name), join(to, name));
}

export class ResultSource implements Source {
  readonly #sidecars: Sidecars;
  readonly #spool: Spool;
  readonly #queue: QueueHandle;
  readonly #working: () => number;
  readonly #maxHops: number;
  #waiting = 0;

  /** `working` counts the children that are. */
  constructor(sidecars: Sidecars, queue: QueueHandle, working: () => number, maxHops: number) {
    this.#sidecars = sidecars;
    this.#spool = spoolOf(sidecars);
    this.#queue = queue;
    this.#working = working;
    this.#maxHops = maxHops;
  }

  async check(filter: MailFilter): Promise<Offer | undefined> {
    const names = namesIn(this.#spool.dir);
    const children = names.length > 0 ? this.#sidecars.all() : [];
    const childOf = (name: string): Sidecar | undefined => children.find(({ id }) => name.startsWith(`${id}-`));
    // With two windows on one session, a result is for the one that runs the child.
    const isOurs = ({ runner }: Partial<Sidecar> = {}): boolean =>
      !runner || isSameProcess(runner) || lifeOf(runner) !== "alive";
    const files = names
      .filter((name) => isOurs(childOf(name)))
      .map((name) => ({ name, stats: statOf(join(this.#spool.dir, name)) }))
      .filter((file): file is SpoolFile => file.stats !== undefined)
      .sort(oldestFirst);
    this.#waiting = files.length;
    const [oldest, newest] = [files[0], files.at(-1)];
    if (!oldest || !newest || (filter !== "all" && filter !== "urgent")) return undefined;
    const waitMs = Math.min(newest.stats.mtimeMs + LULL_MS, oldest.stats.mtimeMs + GATHER_MS) - Date.now();
    if (filter === "all" && waitMs > 0 && waitMs <= LULL_MS && this.#working() > 0) {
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
      const [farthest] = (batch?.claim.names ?? [])
        .flatMap((name) => childOf(name)?.travel ?? [])
        .sort((a, b) => b.hops - a.hops);
      // A result always arrives. It is the parent's next prompt that stops.
      return batch && { ...batch, travel: farthest && { ...farthest, hops: Math.min(farthest.hops, this.#maxHops) } };
    };
    return { claim };
  }

  async claims(): Promise<Claim[]> {
    return this.#spool.claims();
  }

  isExpecting(): boolean {
    return this.#working() > 0 || namesIn(this.#spool.dir).length > 0;
  }

  tally(): Tally {
    return { waiting: this.#waiting, working: this.#working() };
  }
}
