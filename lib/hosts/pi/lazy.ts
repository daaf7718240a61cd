// Loads the code of a command or a tool only when it is first used, since most sessions never use it.
import type { ExtensionAPI, ExtensionCommandContext } from "@earendil-works/pi-coding-agent";
import type { AutocompleteItem } from "@earendil-works/pi-tui";
import { clean, errorText } from "../../message/text.ts";

export interface Command {
  /** Runs the command, and resolves to the text to print. */
  run(args: string, ctx: ExtensionCommandContext): Promise<string | undefined>;
  complete(typed: string): Promise<AutocompleteItem[]>;
}

/**
 * Returns a function that calls `load` only once. All callers share one promise, and so continue in the order in which
 * they asked.
 */
export function lazy<Value>(load: () => Promise<Value>): () => Promise<Value> {
  let loading: Promise<Value> | undefined;
  return () => (loading ??= load());
}

export function registerLazyCommand(
  pi: ExtensionAPI,
  name: string,
  description: string,
  load: () => Promise<Command>,
): void {
  const command = lazy(load);
  pi.registerCommand(name, {
    description,
    getArgumentCompletions: (typed) =>
      command()
        .then(({ complete }) => complete(typed))
        .catch(() => null),
    handler: async (args, ctx) => {
      const { ui } = ctx;
      try {
        const text = await (await command()).run(args, ctx);
        if (text) ui.notify(clean(text), "info");
      } catch (error) {
        ui.notify(errorText(error), "error");
      }
    },
  });
}
