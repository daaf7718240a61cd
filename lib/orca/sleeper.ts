import type { Clock } from "../delivery/clock.ts";

/** The pause in a loop. A call of `wake` while the loop is not asleep makes its next sleep end at once. */
export class Sleeper {
  readonly #clock: Clock;
  #end?: () => void;
  #wasWoken = false;

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  async sleep(ms: number): Promise<void> {
    if (!this.#wasWoken) {
      await new Promise<void>((resolve) => {
        const cancel = ms === Infinity ? () => {} : this.#clock.after(ms, resolve);
        this.#end = () => resolve(cancel());
      });
    }
    this.#wasWoken = false;
  }

  wake(): void {
    this.#wasWoken = true;
    this.#end?.();
  }
}
