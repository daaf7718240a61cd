// The plugin that opencode 1 loads in its terminal. This file gives `terminal.ts` that version's screen and events.
import type { Part, TerminalApi } from "./api.ts";
import { type Choice, readFooter, type Screen } from "./screen.ts";
import { Terminal } from "./terminal.ts";

const textIn = (parts: Part[]): string =>
  parts.flatMap(({ type, text = "" }) => (type === "text" ? text : [])).join("\n");

/**
 * Works out the mode and model that the user has chosen. Without them, opencode would run our prompt in its default mode
 * and model, and would keep those for the user's next prompt.
 */
async function choiceOf(api: TerminalApi, session = ""): Promise<Choice | undefined> {
  const { state, client, renderer } = api;
  const { data: agents = [] } = await client.app.agents();
  const modes = agents.filter(({ mode }) => mode !== "subagent");
  const footer = readFooter(renderer.root, modes, ({ name }) => name);
  const prompt = state.session.messages(session).findLast(({ role }) => role === "user");
  const { agent = state.session.get(session)?.agent, model } = prompt ?? {};
  const used = model ? { ...model, id: model.modelID } : state.session.get(session)?.model;
  if (!footer) return agent && used ? { agent, model: used } : undefined;

  // The footer shows only display names, and two models can have the same display name.
  const [modelName, providerName, dot, variant = ""] = footer.rest;
  const named = state.provider.flatMap(({ id: providerID, name, models }) =>
    Object.entries(name === providerName ? models : {})
      .filter(([, each]) => each.name === modelName)
      .map(([id, { variants = {} }]) => ({
        providerID,
        id,
        variant: dot === "·" && variant in variants ? variant : undefined,
      })),
  );
  const isUsed = ({ providerID, id }: Choice["model"]): boolean => providerID === used?.providerID && id === used.id;
  const shown = named.length > 1 ? named.find(isUsed) : (named[0] ?? used);
  return shown && { agent: footer.mode.name, model: shown };
}

/**
 * Builds the `Screen` of opencode 1. `askers` maps each open request for a permission or an answer to the session that
 * asks.
 */
function screenOf(api: TerminalApi, askers: Map<string, string>): Screen {
  const { state, route, client, kv, ui } = api;
  const isWithin = (session: string | undefined, root: string): boolean =>
    !!session && (session === root || isWithin(state.session.get(session)?.parentID, root));
  return {
    version: api.app.version,
    hasOwnServer: !process.argv.includes("attach"),
    page: () => ({ home: "", session: route.current.params?.sessionID })[route.current.name],
    directory: () => (state.ready && kv.ready ? state.path.directory : undefined),
    conversation(session) {
      const info = state.session.get(session);
      return info && { ...info, createdAt: info.time.created, undoneFrom: info.revert?.messageID };
    },
    transcriptOf: (session) => session,
    rememberedEarlier(session) {
      const [id, name] = ["ids", "names"].map((key) => kv.get<Record<string, string>>(`pi-inbox.${key}`, {})[session]);
      return id ? { id, name } : undefined;
    },
    messages: (session) =>
      state.session.messages(session).flatMap(({ id, role, summary }) => {
        const parts = state.part(id);
        // A compaction adds a request and a summary of the whole conversation, which must not pass for closing words.
        if (summary === true || parts.some(({ type }) => type === "compaction")) return [];
        if (role === "user") return { id, given: textIn(parts) };
        return { id, said: textIn(parts), given: parts.map((part) => part.state?.output).join("\n") };
      }),
    isWorking: (session) => (state.session.status(session)?.type ?? "idle") !== "idle",
    isAsking: (session) => [...askers.values()].some((asker) => isWithin(asker, session)),
    isDialogOpen: () => ui.dialog.open,
    choice: (session) => choiceOf(api, session),
    async create(choice) {
      const { data } = await client.session.create(choice);
      if (!data) throw new Error("it could not start a conversation");
      if (route.current.name === "home") route.navigate("session", { sessionID: data.id });
    },
    async prompt(sessionID, text, { agent, model: { providerID, id: modelID, variant } }) {
      const prompt = { sessionID, agent, model: { providerID, modelID }, variant, parts: [{ type: "text", text }] };
      // If the call gets no answer at all, the prompt may still have been stored.
      const { error } = await client.session.promptAsync(prompt).catch(() => ({ error: undefined }));
      if (error && !(error instanceof Error)) throw new Error(JSON.stringify(error));
      return true;
    },
    toast: (toast) => ui.toast(toast),
  };
}

async function tui(api: TerminalApi): Promise<void> {
  const { event, state } = api;
  const askers = new Map<string, string>();
  const terminal = new Terminal(screenOf(api, askers));
  api.lifecycle.onDispose(() => terminal.close());

  event.on("message.part.updated", ({ properties: { part } }) => {
    const { sessionID = "", messageID, type, text = "", synthetic } = part;
    if (type === "step-start") terminal.hear(sessionID, { type: "request ended" });
    if (type !== "text" || synthetic) return;
    const message = state.session.messages(sessionID).findLast(({ id }) => id === messageID);
    if (message?.role === "user") terminal.hear(sessionID, { type: "entered", text });
  });
  event.on("session.error", ({ properties: { sessionID, error } }) => {
    const ending = error?.name === "MessageAbortedError" ? "aborted" : "error";
    terminal.hear(sessionID, { type: "ending", ending, cause: error?.data?.message ?? error?.name });
  });
  event.on("session.status", ({ properties: { sessionID, status } }) => {
    if (status.type === "retry") terminal.hear(sessionID, { type: "request ended", error: status.message });
    if (status.type !== "idle") return terminal.hear(sessionID, { type: "run started" });
    for (const [id, asker] of askers) if (asker === sessionID) askers.delete(id);
    terminal.lookSoon();
  });

  const closed = (id: string, isRefused: boolean): void => {
    // When the user refuses, opencode ends the run with no error, unless the model goes on. We count that ending as an
    // abort.
    if (isRefused) terminal.hear(askers.get(id), { type: "ending", ending: "aborted" });
    askers.delete(id);
    terminal.lookSoon();
  };
  for (const name of ["permission.asked", "question.asked"] as const)
    event.on(name, ({ properties: { id, sessionID } }) => askers.set(id, sessionID));
  event.on("permission.replied", ({ properties }) => closed(properties.requestID, properties.reply === "reject"));
  event.on("question.replied", ({ properties }) => closed(properties.requestID, false));
  event.on("question.rejected", ({ properties }) => closed(properties.requestID, true));
}

export default { id: "pi-inbox", tui };
