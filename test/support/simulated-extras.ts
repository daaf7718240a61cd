// What several tests on the simulated agent need beside it.

import { overview } from "../../lib/reports/overview.ts";
import { ACTIONS, perform, rowCalled } from "../../lib/session/actions.ts";
import { until } from "./wait.ts";

/** Watchers and other processes run in real time, so this lets both kinds of time pass until the condition holds. */
export const passes = (w, condition, stepMs = 250) => until(() => w.clock.advance(stepMs).then(condition));

/** The person does this to one file, as with `/inbox <verb> <name>`. */
export async function act({ session }, verb, name) {
  const action = ACTIONS.find((known) => known.verb === verb);
  const rows = (await overview(session)).filter(action.appliesTo);
  return perform(action, session, rowCalled(rows, name));
}

/** One more file goes through, so that whatever was going to be delivered before it has been. */
export async function flush(agent) {
  const { world: w, project } = agent;
  const name = `flush-${performance.now()}`;
  w.drop(name, "flushed", project);
  await passes(w, async () => {
    if (agent.isRunning) await agent.finish();
    return project.read().includes(name) && !agent.isRunning;
  });
}
