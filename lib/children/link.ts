// What a parent and its child agree on. The child's `inbox` tool reaches the parent as an RPC dialog with this title.
export const TO_PARENT = "\x00PI_INBOX_TO_PARENT";
/**
 * The environment variable that gives a child its `Briefing`, as JSON. The child removes the variable, so that no
 * program which the child starts can see it.
 */
export const CHILD_VARIABLE = "PI_INBOX_CHILD";

export interface ToParent {
  action: "ask" | "send";
  to?: "parent" | "user";
  message: string;
}

export interface Briefing {
  /** The key of `pi --api-key`, which the child can find nowhere else. */
  key?: { provider: string; apiKey: string };
}
