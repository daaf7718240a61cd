// What the loops of one Orca terminal share.
import type { Clock } from "../delivery/clock.ts";
import type { Connection } from "./connection.ts";
import type { Consumer } from "./consumer.ts";
import type { Pane } from "./pane.ts";
import type { OrcaSource } from "./source.ts";

export interface SharedByLoops {
  clock: Clock;
  pane: Pane;
  connection: Connection;
  consumer: Consumer;
  source: OrcaSource;
  warn(problem: string): void;
}
