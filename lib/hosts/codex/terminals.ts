// Finds the terminals in which Codex is open. Codex runs no hook before the first prompt, so we search the running
// processes.

import { join, resolve } from "node:path";
import { parseArgs } from "node:util";
import type { Owner } from "../../delivery/source.ts";
import { folderAt, ifReadable } from "../../store/files.ts";
import { processOf } from "../../store/owner.ts";
import { processesOnTerminals } from "../../store/platform/processes.ts";
import { ourHandlers } from "../setup/hooks-file.ts";
import { codexHome } from "./home.ts";

/** These subcommands can run for a while in a terminal, and open no conversation that could take mail. */
const OTHER_COMMANDS =
  /^(exec|e|review|agents|login|mcp|plugin|update|doctor|sandbox|debug|remote-control|\w+-server)$/;

export function findTerminals(): { project: string; owner: Owner }[] {
  const home = codexHome();
  // If Codex has not been set up, we report no terminals, since typing a prompt there would not bring any mail.
  if (!ifReadable(() => ourHandlers(join(home, "hooks.json")))?.length) return [];
  return processesOnTerminals("codex").flatMap(({ pid, cwd, args, env }) => {
    const { values, positionals } = parseArgs({ args, options: { cd: { type: "string", short: "C" } }, strict: false });
    const isOurs = resolve(cwd, env.CODEX_HOME || join(env.HOME ?? "", ".codex")) === home;
    const project = folderAt(resolve(cwd, String(values.cd ?? ".")));
    const isConversation = !positionals.some((word) => OTHER_COMMANDS.test(word));
    return isOurs && project && isConversation ? { project, owner: processOf(pid) } : [];
  });
}
