// The plugin that opencode 2 loads in its terminal. This file gives `terminal.ts` that version's screen and events.
import { setTimeout as sleep } from "node:timers/promises";
import { deliveriesIn } from "../../../message/envelope.ts";
import { type Choice, readFooter, type Screen } from "../screen.ts";
import { Terminal } from "../terminal.ts";
import type { TerminalApi } from "./api.ts";

/**
 * The kinds of message that have content. The other kinds only mark something, such as the end of a run or a change of
 * model.
 */
const SPOKEN = ["user", "synthetic", "assistant"];

/**
 * Works out the mode and model that the user has chosen. opencode keeps both with each conversation, but saves a new
 * choice there only with the next prompt, so we prefer what the terminal shows.
 */
function choiceOf(api: TerminalApi, session = ""): Choice | undefined {
  const { data, ui, renderer } = api;
  const { agent: usedMode, model: used, location = api.location } = data.session.get(session) ?? {};
  // A sub-agent's page shows that sub-agent's choice, so we read the screen only on the conversation's own page.
  const isOnPage = (ui.router.current().sessionID ?? "") === session;
  const modes = data.location.agent.list(location)?.filter(({ mode }) => mode !== "subagent") ?? [];
  const agent = (isOnPage && readFooter(renderer.root, modes, ({ name }) => name)?.mode.id) || usedMode;
  const shown = isOnPage && ui.model.current();
  const model = shown ? { providerID: shown.providerID, id: shown.modelID, variant: shown.variant } : used;
  return agent && model ? { agent, model } : undefined;
}

/**
 * Moves from the home screen to a new conversation. opencode keeps a draft with its page, and the user may be typing one
 * now. So we take the draft along, if it is only text.
 */
async function leaveHome({ renderer, ui }: TerminalApi, sessionID: string): Promise<void> {
  const tell = (message: string): void => ui.toast.show({ title: "inbox", message, duration: 60_000 });
  const editor = renderer.currentFocusedRenderable;
  const draft = editor?.plainText ?? "";
  const canMove = !!draft && editor?.extmarks?.getAll().length === 0;
  if (canMove) editor.clear();
  // The editor reports a moment late that it has been cleared. Without this wait, opencode would keep the old draft.
  await sleep(0);
  ui.router.navigate({ type: "session", sessionID });
  if (draft && !canMove) tell("Mail has started this conversation. Type /new to get back to your draft.");
  if (!canMove) return;
  for (const deadline = Date.now() + 3000; Date.now() < deadline; await sleep(10)) {
    const next = renderer.currentFocusedRenderable;
    if (next !== editor && next?.insertText) return next.insertText(draft);
  }
  tell(`Mail has started this conversation. Your draft was: ${draft}`);
}

const keyOf = (model?: Choice["model"]): string => [model?.providerID, model?.id, model?.variant ?? "default"].join();

function screenOf(api: TerminalApi): Screen {
  const { data, ui, client } = api;
  const sessions = data.session;
  return {
    version: api.app.version,
    hasOwnServer: false,
    page: () => ({ home: "", session: ui.router.current().sessionID })[ui.router.current().type],
    directory: () => (api.location && data.location.agent.list(api.location) ? api.location.directory : undefined),
    conversation(session) {
      const info = sessions.get(session);
      if (!info) return undefined;
      const { title = "", location, time, parentID, revert } = info;
      return { title, directory: location.directory, createdAt: time.created, parentID, undoneFrom: revert?.messageID };
    },
    transcriptOf: (session) => `2:${session}`,
    messages: (session) =>
      sessions.message.list(session).flatMap(({ id, type, text, content = [] }) => {
        const said = content.flatMap((part) => (part.type === "text" ? part.text : [])).join("\n");
        const results = content.flatMap((part) => part.state?.content ?? []).map((result) => result.text);
        return SPOKEN.includes(type) ? { id, said, given: text ?? results.join("\n") } : [];
      }),
    isWorking: (session) => sessions.status(session) === "running",
    hasQueuedMail: (session) =>
      sessions.pending.list(session).some(({ payload }) => deliveriesIn(payload.text ?? "").length > 0),
    background(session) {
      // During a run, we cannot tell background work from a command or a sub-agent that the run is waiting for.
      if (sessions.status(session) === "running") return undefined;
      const shells = data.shell.list(sessions.get(session)?.location);
      const commands = shells.filter(({ status, metadata }) => status === "running" && metadata.sessionID === session);
      const subagents = sessions.family(session).filter((id) => id !== session && sessions.status(id) === "running");
      return Object.fromEntries([
        ...commands.map(({ id, command }) => [id, command]),
        ...subagents.map((id) => [id, sessions.get(id)?.title ?? "a sub-agent"]),
      ]);
    },
    isAsking: (session) =>
      [session, ...sessions.family(session)].some(
        (id) => sessions.permission.list(id)?.length || sessions.form.list(id)?.length,
      ),
    isDialogOpen: () => api.keymap.mode.current() === "modal",
    choice: async (session) => choiceOf(api, session),
    async create(choice) {
      const location = api.location && { directory: api.location.directory };
      const { id } = await client.session.create({ ...choice, location });
      if (ui.router.current().type === "home") await leaveHome(api, id);
    },
    async prompt(sessionID, text, { agent, model }) {
      // We ask the server whether the conversation is busy, because its events reach the terminal up to a tenth of a second
      // late.
      const [active, now] = await Promise.all([client.session.active(), client.session.get({ sessionID })]);
      if (sessionID in active || now.revert) return false;
      if (now.agent !== agent) await client.session.switchAgent({ sessionID, agent });
      if (keyOf(now.model) !== keyOf(model)) await client.session.switchModel({ sessionID, model });
      await client.session.prompt({ sessionID, text }).catch((error) => {
        // Only the server's own errors have a tag. After any other error, the prompt may still have been stored.
        if (error?._tag) throw new Error(error.message || error._tag);
      });
      return true;
    },
    toast: (toast) => ui.toast.show(toast),
  };
}

function setup(api: TerminalApi): () => Promise<void> {
  const { data, ui } = api;
  const terminal = new Terminal(screenOf(api));
  // We look at the screen whenever a conversation's page is drawn. A new page is drawn before its first prompt is sent, so
  // we are listening by the time that the server reports that prompt.
  const render = (): null => {
    queueMicrotask(() => terminal.look());
    return null;
  };
  ui.slot({ append: "session.composer.top", render });

  const queued = new Map<string, { isPrompt: boolean; text: string }>();
  data.on("session.inbox.enqueued", ({ data: { inboxID, item } }) => {
    queued.set(inboxID, { isPrompt: item.type === "user", text: item.payload.text ?? "" });
  });
  data.on("session.inbox.delivered", ({ data: { sessionID, inboxID } }) => {
    const { isPrompt, text = "" } = queued.get(inboxID) ?? {};
    if (isPrompt) terminal.hear(sessionID, { type: "entered", text });
    queued.delete(inboxID);
  });
  data.on("session.inbox.cancelled", ({ data: { sessionID, inboxID } }) => {
    const delivery = deliveriesIn(queued.get(inboxID)?.text ?? "").at(-1);
    if (delivery) terminal.hear(sessionID, { type: "refused", delivery });
    queued.delete(inboxID);
  });
  data.on("session.execution.started", ({ data }) => terminal.hear(data.sessionID, { type: "run started" }));
  data.on("session.step.started", ({ data }) => terminal.hear(data.sessionID, { type: "request ended" }));
  data.on("session.retry.scheduled", ({ data: { sessionID, error } }) =>
    terminal.hear(sessionID, { type: "request ended", error: error.message }),
  );
  data.on("session.execution.succeeded", () => terminal.lookSoon());
  data.on("session.execution.failed", ({ data: { sessionID, error } }) =>
    terminal.hear(sessionID, { type: "ending", ending: "error", cause: error.message }),
  );
  data.on("session.execution.interrupted", ({ data: { sessionID, reason } }) =>
    terminal.hear(sessionID, { type: "ending", ending: reason === "user" ? "aborted" : "interrupted" }),
  );
  const refused = (session: string): void => terminal.hear(session, { type: "ending", ending: "aborted" });
  data.on("permission.replied", ({ data }) => data.reply === "reject" && refused(data.sessionID));
  data.on("form.cancelled", ({ data }) => refused(data.sessionID));
  return () => terminal.close();
}

export default { id: "pi-inbox", setup };
