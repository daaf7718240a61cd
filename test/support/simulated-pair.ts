// Two simulated agents in two projects, and tool calls that wait while a test goes on.
import { SPECS, simulate } from "./simulated.ts";

export const startNamed = (w, name, project = w.project) => w.start(SPECS[0], { name, project });

/** The planner is in a run that its user has started, and the reviewer is idle. */
export async function simulatedPair(t, settings) {
  const w = simulate(t, settings);
  const api = w.newProject("api");
  const [planner, reviewer] = [await startNamed(w, "planner"), await startNamed(w, "reviewer", api)];
  await planner.type();
  return { w, api, planner, reviewer };
}

/** Starts an `ask` without moving the clock. The returned function waits for its result, and has the agent store that. */
export function startAsk(agent, to, more, options) {
  const asked = agent.window.handle({ type: "call", input: { action: "ask", to, message: "?", ...more } }, options);
  return async () => {
    const { text, delivery } = await agent.world.settled(asked);
    if (delivery) {
      agent.runs.at(-1).push(text);
      agent.writer.given(agent.transcript, text);
      await agent.tell({ type: "model spoke" });
    }
    return text;
  };
}

/** Does what `/reload` does: another session of the same process carries on with the conversation. */
export async function reload(agent) {
  await agent.tell({ type: "closed", isReload: true });
  await agent.open();
}
