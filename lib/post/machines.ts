// The connections to other machines. A connection is open only while somebody uses it.
import type { Clock } from "../delivery/clock.ts";
import type { Peer } from "../ledger/states.ts";
import { fieldsOf, lineFrom, listOf, peerFrom } from "../ledger/untrusted.ts";
import { errorText } from "../message/text.ts";
import { AddressError, type Target } from "./address.ts";
import { Refusal, SshLink } from "./ssh.ts";

/** How long a request may take if its caller has no time-out of its own. */
export const PATIENCE_MS = 30_000;
/** A connection stays open for this long after its last use, since another use often follows at once. */
const LINGER_MS = 500;

export function describeFailure(machine: string, error: unknown): string {
  const words = errorText(error).replace(/\.$/, "");
  return error instanceof Refusal ? `${machine}: ${words}.` : `${machine} cannot be reached (${words}).`;
}

function peersFrom(value: unknown, machine: string): Peer[] {
  return listOf(value).flatMap((peer) =>
    peerFrom(peer, `${machine}:${lineFrom(fieldsOf(peer).project, 1000)}`).map((sound) => ({ ...sound, machine })),
  );
}

export class Machines {
  readonly #open = new Map<string, { link: SshLink; users: number }>();

  readonly #clock: Clock;

  constructor(clock: Clock, signal: AbortSignal) {
    this.#clock = clock;
    signal.addEventListener("abort", () => {
      for (const { link } of this.#open.values()) link.close();
    });
  }

  leftUntil(deadline: number): number {
    return Math.max(1, deadline - this.#clock.now());
  }

  async use<Result>(machine: string, task: (link: SshLink) => Promise<Result>): Promise<Result> {
    const known = this.#open.get(machine);
    const open = known && !known.link.failure ? known : { link: new SshLink(machine), users: 0 };
    this.#open.set(machine, open);
    open.users++;
    return task(open.link).finally(() =>
      setTimeout(() => {
        if (--open.users > 0) return;
        open.link.close();
        if (this.#open.get(machine) === open) this.#open.delete(machine);
      }, LINGER_MS).unref(),
    );
  }

  /** Asks a machine for its running sessions, and for the version of this package that it has. */
  visit(machine: string): Promise<{ peers: Peer[]; release?: string }> {
    return this.use(machine, async (link) => {
      const { peers } = await link.request({ op: "peers" }, PATIENCE_MS);
      return { peers: peersFrom(peers, machine), release: link.release };
    }).catch((error) => Promise.reject(new Error(describeFailure(machine, error), { cause: error })));
  }

  async resolve(machine: string, address: string, deadline: number, isReply: boolean): Promise<Target> {
    const { project, to, isUser, readers } = await this.use(machine, (link) =>
      link.request({ op: "resolve", address, isReply }, this.leftUntil(deadline)),
    ).catch((error) => {
      const Kind = error instanceof Refusal && error.isAddress ? AddressError : Error;
      throw new Kind(`Nothing was sent. ${describeFailure(machine, error)}`);
    });
    if (typeof project !== "string" || lineFrom(project, 1000) !== project)
      throw new Error(`Nothing was sent. ${machine} named no project that can be written to.`);
    return { machine, project, to: lineFrom(to), isUser: isUser === true, readers: peersFrom(readers, machine) };
  }
}
