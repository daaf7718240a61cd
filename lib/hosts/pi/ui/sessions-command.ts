// `/sessions`: the person's view of this session's children, and what they can do with one.
import type { ExtensionUIContext } from "@earendil-works/pi-coding-agent";
import { readHistory } from "../../../children/history.ts";
import type { LocalSessions } from "../../../children/local.ts";
import type { Sidecar } from "../../../children/sidecars.ts";
import { describeSpent, factLine, oneLine, plural } from "../../../message/text.ts";
import type { Command } from "../lazy.ts";
import { choose, firstWord } from "./dialogs.ts";
import { liveList } from "./live-list.ts";

interface Verb {
  verb: string;
  label: string;
  /** The states of a child in which this verb applies. */
  states: string[];
  run(sessions: LocalSessions, child: Sidecar, text: string, ui: ExtensionUIContext): Promise<string | undefined>;
}

const USABLE = ["active", "idle", "stopped"];
const READ_PROMPTS = 3;
const NEVER = new AbortController().signal;

const VERBS: Verb[] = [
  {
    verb: "read",
    label: "Read its conversation",
    states: [...USABLE, "archived"],
    run: async ({ pool }, { id, label }) => {
      const { messages, truncated } = await readHistory(pool.sidecars.dirOf(id), READ_PROMPTS);
      const marks: Record<string, string> = { user: "› ", toolResult: "  ↳ " };
      const lines = messages.map(({ role, content }) => `${marks[role] ?? ""}${content.trimEnd()}`);
      return [`${label} (${id})`, ...(truncated ? ["…"] : []), ...lines].join("\n");
    },
  },
  {
    verb: "message",
    label: "Send it a message",
    states: USABLE,
    run: async (sessions, { id, label }, text, ui) => {
      const prompt = text || (await ui.editor(`Message to ${label}`));
      if (!prompt) return undefined;
      await sessions.sendByHand(id, prompt).catch((error) => {
        ui.setEditorText(`/sessions message ${id} ${prompt}`);
        throw error;
      });
      return `Sent to ${label}.`;
    },
  },
  {
    verb: "abort",
    label: "Abort its run",
    states: ["active"],
    run: (sessions, { id, label }) => sessions.call("abort", { sessionId: id }, NEVER).then(() => `Aborted ${label}.`),
  },
  {
    verb: "archive",
    label: "Archive it",
    states: ["idle", "stopped"],
    run: (sessions, { id, label }) =>
      sessions.call("archive", { sessionId: id }, NEVER).then(() => `Archived ${label}.`),
  },
  {
    verb: "summary",
    label: "Read its summary",
    states: ["archived"],
    run: async (sessions, child) => `${describe(sessions, child)}\n${child.archived?.summary}`,
  },
  {
    verb: "restore",
    label: "Restore it",
    states: ["archived"],
    run: (sessions, { id, label }) => sessions.restore(id).then(() => `Restored ${label} (${id}).`),
  },
];

function describe(sessions: LocalSessions, child: Sidecar): string {
  const { doing } = sessions.pool.get(child.id) ?? {};
  return factLine(
    sessions.statusOf(child),
    child.label,
    child.id,
    describeSpent(sessions.spentBy(child)),
    doing,
    child.cwd,
  );
}

function browse(sessions: LocalSessions, ui: ExtensionUIContext): Promise<Sidecar | undefined> {
  return liveList(ui, async (theme) => {
    const all = sessions.pool.sidecars.all();
    const rows = all.reverse().map((child) => {
      const state = sessions.statusOf(child);
      const { doing } = sessions.pool.get(child.id) ?? {};
      const spent = describeSpent({ ...sessions.spentBy(child), tokens: undefined });
      return {
        key: child.id,
        label: factLine(child.label, state === "active" ? "working" : state, spent),
        note: doing && oneLine(doing),
        item: child,
      };
    });
    return { lines: [theme.bold(plural(all.length, "child session"))], rows };
  });
}

export function sessionsCommand(sessions: LocalSessions): Command {
  const { sidecars } = sessions.pool;
  const verbsFor = (child: Sidecar): Verb[] => VERBS.filter(({ states }) => states.includes(sessions.statusOf(child)));

  const run: Command["run"] = async (args, { ui, mode }) => {
    const [typed, rest] = firstWord(args);
    const [called, text] = firstWord(rest);
    const verb = VERBS.find((known) => known.verb === typed);
    if (typed && !(verb && called)) {
      throw new Error(`Use /sessions, or /sessions <${VERBS.map(({ verb }) => verb).join("|")}> <label or id>.`);
    }
    if (verb) {
      const child = sidecars.find(verb.verb === "message" || !text ? called : rest);
      const state = sessions.statusOf(child);
      const usable = verbsFor(child).map((known) => known.verb);
      if (!usable.includes(typed))
        throw new Error(`${child.label} (${child.id}) is ${state}. You can: ${usable.join(", ")}.`);
      return verb.run(sessions, child, text, ui);
    }
    const all = sidecars.all();
    if (all.length === 0) return "This session has no children. Ask the agent to start one.";
    // An RPC client gets no dialog that it did not ask for.
    if (mode !== "tui") return all.map((child) => describe(sessions, child)).join("\n");
    const child = await browse(sessions, ui);
    const chosen = child && (await choose(ui, describe(sessions, child), verbsFor(child), ({ label }) => label));
    return chosen ? chosen.run(sessions, child, "", ui) : undefined;
  };

  const complete: Command["complete"] = async (typed) => {
    const verbs = VERBS.map(({ verb, label }) => ({ value: verb, label: verb, description: label }));
    const children = sidecars.all().flatMap((child) =>
      verbsFor(child).map(({ verb }) => ({
        value: `${verb} ${child.id}`,
        label: child.label,
        description: child.id,
        alias: `${verb} ${child.label}`,
      })),
    );
    return typed.includes(" ")
      ? children.filter(({ value, alias }) => value !== typed && [value, alias].some((text) => text.startsWith(typed)))
      : verbs.filter(({ value }) => value.startsWith(typed) && value !== typed);
  };
  return { run, complete };
}
