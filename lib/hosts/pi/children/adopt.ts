// Connects a session to the children that we run for it.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { getPackageDir } from "@earendil-works/pi-coding-agent";
import type { Mailbox } from "../../../mailbox/mailbox.ts";
import { ResultSource } from "../../../sources/children/results.ts";
import type { Sidecars } from "../../../sources/children/sidecars.ts";
import { isCompiled, isEmbedded } from "../activation.ts";
import { reloadState } from "../reload-state.ts";
import type { Scope } from "../scope.ts";
import { LocalSessions } from "./local.ts";
import { Pool } from "./pool.ts";

/** A program that embeds pi is not pi, so its children run the command of the pi that it imports. */
function piCommand(): string[] {
  if (!isEmbedded()) return isCompiled() ? [process.execPath] : process.argv.slice(0, 2);
  const { bin } = JSON.parse(readFileSync(join(getPackageDir(), "package.json"), "utf8"));
  return [process.execPath, join(getPackageDir(), bin.pi)];
}

export function adoptChildren(scope: Scope, { queue }: Mailbox, sidecars: Sidecars): LocalSessions {
  const { pi, ctx, sessionId } = scope;
  const { maxChildren } = scope.settings;
  const { pools } = reloadState();
  const carried = pools.get(sessionId);
  // A pool with no process has nothing to carry, and a new one runs the code that `/reload` has just loaded.
  const pool = carried?.size ? carried : new Pool(sidecars, piCommand(), maxChildren, queue);
  // Release 0.1's pool knows the queue as its `bell`.
  const bell = { ring: () => queue.requestCheck(), report: (problem: string) => queue.report(problem) };
  Object.assign(pool, { queue, bell, maxChildren });
  pools.set(sessionId, pool);
  pool.reportInterrupted();
  queue.add(new ResultSource(sidecars, queue, () => pool.anyActive()));
  scope.onEnd(async (isReload) => {
    if (isReload) return;
    pools.delete(sessionId);
    await pool.close();
  });
  return new LocalSessions(pool, () => ({
    cwd: scope.project,
    model: ctx.model && `${ctx.model.provider}/${ctx.model.id}`,
    thinking: pi.getThinkingLevel(),
    trusted: ctx.isProjectTrusted(),
  }));
}
