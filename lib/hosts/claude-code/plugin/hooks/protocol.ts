// What the plugin's mod and its bridge process say to each other, as one JSON object a line.

/** Each of these is answered with a `result` that has the same `call`. */
export type Request =
  | { type: "inbox"; input: unknown; isSubagent: boolean }
  /** The user has sent a prompt, or a tool has returned. Mail can go along with either. */
  | { type: "typed" | "tool ended" };

export type ToBridge =
  | (Request & { call: number })
  | { type: "cancel"; call: number }
  | { type: "session"; id: string; transcript: string }
  | { type: "dialog"; isOpen: boolean }
  | { type: "turn started" | "escape" }
  | { type: "tool started"; tool: string; input: unknown }
  | { type: "turn ended"; reason: string; answer: string }
  | { type: "dropped"; delivery: string; reason: string };

export interface Result {
  text?: string;
  isError?: boolean;
  delivery?: string;
}

export type ToMod =
  | { type: "ready"; tool: { name: string; description: string; inputSchema: object } }
  | { type: "submit"; delivery: string; text: string }
  | ({ type: "result"; call: number } & Result)
  | { type: "status"; text?: string }
  | { type: "notice"; text: string };
