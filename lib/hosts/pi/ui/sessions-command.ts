// `/sessions`: the person's view of this session's children.

import { factLine, formatAge } from "../../../message/text.ts";
import type { Sidecar } from "../../../sources/children/sidecars.ts";
import type { LocalSessions } from "../children/local.ts";
import type { Command } from "../lazy.ts";
import { choose, firstWord } from "./dialogs.ts";

const VERBS = [
  { verb: "summary", label: "Read its summary" },
  { verb: "restore", label: "Restore it" },
];

export function sessionsCommand(sessions: LocalSessions): Command {
  const { sidecars } = sessions.pool;
  const describe = (child: Sidecar): string =>
    factLine(sessions.statusOf(child), child.label, child.id, `${formatAge(child.createdAt)} old`, child.cwd);

  const act = async (verb: string, child: Sidecar): Promise<string> => {
    if (!child.archived) throw new Error(`${child.label} (${child.id}) is not archived.`);
    if (verb === "summary") return `${describe(child)}\n${child.archived.summary}`;
    await sessions.restore(child.id);
    return `Restored ${child.label} (${child.id}).`;
  };

  const run: Command["run"] = async (args, { ui, mode }) => {
    const [verb, id] = firstWord(args);
    if (VERBS.some((known) => known.verb === verb) && id) return act(verb, sidecars.get(id));
    if (verb) throw new Error("Use /sessions, /sessions summary <id> or /sessions restore <id>.");
    const all = sidecars.all();
    ui.notify(all.map(describe).join("\n") || "This session has no children.", "info");
    const archived = all.filter((child) => child.archived);
    const child = mode === "tui" && archived.length > 0 && (await choose(ui, "Archived children", archived, describe));
    const chosen = child && (await choose(ui, describe(child), VERBS, ({ label }) => label));
    return chosen ? act(chosen.verb, child) : undefined;
  };

  const complete: Command["complete"] = async (typed) =>
    sidecars
      .all()
      .filter((child) => child.archived)
      .flatMap(({ id, label }) =>
        VERBS.map(({ verb }) => ({ value: `${verb} ${id}`, label: `${verb} ${id}`, description: label })),
      )
      .filter(({ value }) => value.startsWith(typed) && value !== typed);

  return { run, complete };
}
