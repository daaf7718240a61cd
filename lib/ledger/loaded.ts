// Evidence that a session of ours has really started in an agent. `doctor` goes by this, and not by files being in place.

import { ifReadable } from "../store/files.ts";
import { recordName } from "../store/records.ts";
import type { Home } from "./home.ts";
import type { AgentSpec } from "./spec.ts";

/** An agent that is served by its plugin and one that is served only by its hooks wake in different ways. */
function recordNameOf({ agent, wakes }: AgentSpec, version = ""): string {
  return recordName([agent, wakes, /\d+\.\d+\.\d+/.exec(version)?.[0]].join());
}

/**
 * Records that a session has started in this version of an agent. A second record has no version, and serves when the
 * agent's command is not on the PATH to tell `doctor` its version.
 */
export function noteLoadedIn(home: Home, spec: AgentSpec, version: string): void {
  const records = home.records("loaded");
  for (const name of [recordNameOf(spec, version), recordNameOf(spec)])
    ifReadable(() => records.renew(name) || records.set(name, {}));
}

export function hasLoadedIn(home: Home, spec: AgentSpec, version: string | undefined): boolean {
  return home.records("loaded").has(recordNameOf(spec, version));
}
