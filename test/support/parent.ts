// A real parent pi whose model has looked up the session tools.
import { childrenOf } from "./processes.ts";
import { until } from "./wait.ts";
import { world } from "./world.ts";

export async function startParent(w, options) {
  const pi = await w.pi(options);
  await pi.call("tool_search", { query: "child session" });
  const tool = async (name, args = {}) => JSON.parse((await pi.call(name, args)).text);
  return {
    pi,
    tool,
    create: async (args) => (await tool("create_managed_session", args)).sessionId,
    status: async (sessionId) => (await tool("get_session_status", { sessionId })).status,
    history: async (sessionId) =>
      (await tool("read_session_history", { sessionId })).messages.map(({ content }) => content),
    processes: () => childrenOf(pi.process.pid),
  };
}

/** The child of this parent waits for its model. */
export async function withBusyChild(t) {
  const w = await world(t);
  const parent = await startParent(w);
  const sessionId = await parent.create({ prompt: "HOLD" });
  await until(() => w.model.held.length === 1);
  const { sessionFile } = await parent.pi.state();
  return { w, ...parent, sessionId, sessionFile, pid: parent.processes()[0] };
}
