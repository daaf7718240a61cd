// What a child gets from its parent, which is never more than the parent has now.
import { readFileSync } from "node:fs";
import { join, sep } from "node:path";
import { fileURLToPath } from "node:url";
import { getPackageDir, parseArgs } from "@earendil-works/pi-coding-agent";
import { type Briefing, CHILD_VARIABLE } from "../../../children/link.ts";
import type { Launch } from "../../../children/process.ts";
import { type Params, SessionError } from "../../../children/requests.ts";
import type { Sidecar } from "../../../children/sidecars.ts";
import { statOf } from "../../../store/door.ts";
import { folderAt, resolvePath } from "../../../store/files.ts";
import { isCompiled, isEmbedded } from "../activation.ts";
import type { Scope } from "../scope.ts";
import { SESSION_TOOLS, THINKING_LEVELS } from "../tools/sessions.ts";

const EXTENSION = fileURLToPath(new URL("../../../../extensions/inbox-monitor.ts", import.meta.url));
/** Through these tools, a model reaches the tools that are not declared to it. */
const GATEWAYS = ["tool_search", "codemode"];
const LISTED = 40;

/**
 * The command that starts a child's pi. If another program embeds pi, we run the command of the pi package that it
 * imports.
 */
function piCommand(): string[] {
  if (!isEmbedded()) return isCompiled() ? [process.execPath] : process.argv.slice(0, 2);
  const { bin } = JSON.parse(readFileSync(join(getPackageDir(), "package.json"), "utf8"));
  return [process.execPath, join(getPackageDir(), bin.pi)];
}

function toolsOf({ pi }: Scope): string[] {
  const active = pi.getActiveTools().filter((name) => !SESSION_TOOLS.has(name));
  const undeclared = pi
    .getAllTools()
    .filter(({ name, exposure }) => ["deferred", "codemode"].includes(exposure) && !SESSION_TOOLS.has(name))
    .map(({ name }) => name);
  // If there are no undeclared tools to find, the search tool would only cost tokens.
  if (undeclared.length === 0) return active.filter((name) => name !== "tool_search");
  return GATEWAYS.some((name) => active.includes(name)) ? [...new Set([...active, ...undeclared])] : active;
}

function oneOf(what: string, value: string, choices: string[]): string {
  if (choices.includes(value)) return value;
  const more = choices.length > LISTED ? `, and ${choices.length - LISTED} more` : "";
  throw new SessionError(
    `There is no ${what} "${value}".`,
    `There are: ${choices.slice(0, LISTED).join(", ")}${more}.`,
  );
}

function modelOf({ ctx }: Scope, wanted: string | undefined): string {
  if (wanted === undefined && ctx.model) return `${ctx.model.provider}/${ctx.model.id}`;
  if (wanted === undefined) throw new SessionError("This session has no model for a child to use.");
  const names = ctx.modelRegistry.getAvailable().map(({ provider, id }) => `${provider}/${id}`);
  const byId = names.filter((name) => name.slice(name.indexOf("/") + 1) === wanted);
  const own =
    byId.find((name) => name.startsWith(`${ctx.model?.provider}/`)) ?? (byId.length === 1 ? byId[0] : undefined);
  const alikeFirst = names.toSorted((a, b) => Number(b.includes(wanted)) - Number(a.includes(wanted)));
  return oneOf("model", names.includes(wanted) ? wanted : (own ?? wanted), alikeFirst);
}

function childFolder(path: string): string {
  const folder = folderAt(path);
  if (!folder) throw new SessionError(`There is no folder ${path}.`);
  return folder;
}

/**
 * Resolves the folder, model, thinking level and tools for a new child. Throws for a choice that the parent does not
 * have.
 */
export function choicesOf(scope: Scope, params: Params): Pick<Sidecar, "cwd" | "model" | "thinking" | "tools"> {
  return {
    cwd: childFolder(resolvePath(scope.project, params.cwd ?? ".")),
    model: modelOf(scope, params.model),
    thinking: oneOf("thinking level", params.thinking ?? scope.pi.getThinkingLevel(), THINKING_LEVELS),
    tools: params.tools?.map((name) => oneOf("tool", name, toolsOf(scope))),
  };
}

/**
 * The flags that say whether a child trusts its folder. pi calls a folder trusted if the folder has nothing to load,
 * which says nothing about its subfolders. So a subfolder is trusted only through the user's `--approve`, or by pi's own
 * rules.
 */
function trustOf({ ctx, project }: Scope, cwd: string, isApproved: boolean | undefined): string[] {
  if (!`${cwd}${sep}`.startsWith(`${project}${sep}`)) return [];
  if (!ctx.isProjectTrusted()) return ["--no-approve"];
  return cwd === project || isApproved ? ["--approve"] : [];
}

export function launchOf(scope: Scope, sidecar: Sidecar, dir: string): Launch {
  const { id, label, cwd, model, thinking, tools: chosen } = sidecar;
  const flags = parseArgs(isEmbedded() ? [] : process.argv.slice(2));
  const tools = toolsOf(scope).filter((name) => !chosen || chosen.includes(name) || name === "inbox");
  // The child starts in another folder, so we make paths absolute. A source that is no path, such as a package, stays as
  // written.
  const extensions = [...(flags.extensions ?? []), EXTENSION].map((source) =>
    statOf(resolvePath(".", source)) ? resolvePath(".", source) : source,
  );
  const args = [
    ...["--mode", "rpc", "--session-dir", dir, "--session-id", id, "--name", label, "--model", model],
    ...(thinking ? ["--thinking", thinking] : []),
    // A list with no MCP tool in it would let all MCP tools through, so we add a pattern that matches none.
    ...["--tools", [...tools, "mcp__none__*"].join(",")],
    ...(flags.noExtensions ? ["--no-extensions"] : []),
    ...(flags.noMcp ? ["--no-mcp"] : []),
    ...extensions.flatMap((source) => ["--extension", source]),
    ...(sidecar.distrusted ? ["--no-approve"] : trustOf(scope, cwd, flags.projectTrustOverride)),
  ];
  const provider = model.slice(0, model.indexOf("/"));
  const hasKey = flags.apiKey && scope.ctx.modelRegistry.getProviderAuthStatus(provider).source === "runtime";
  const briefing: Briefing = hasKey ? { key: { provider, apiKey: `${flags.apiKey}` } } : {};
  return {
    command: [...piCommand(), ...args],
    cwd: childFolder(cwd),
    dir,
    env: { [CHILD_VARIABLE]: JSON.stringify(briefing) },
  };
}
