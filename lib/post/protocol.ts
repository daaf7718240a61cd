// What two machines say to each other, as one JSON object a line. The far side first says `{hello: {release, protocols}}`.
// Each answer has the `number` of its request, and either `error` or the fields that are named here. Fields are only added.

import { fieldsOf, lineFrom } from "../ledger/untrusted.ts";
import type { Headers } from "../message/headers.ts";
import { MAX_FILE_BYTES } from "../message/message.ts";

export const PROTOCOL = 1;
/**
 * The command that ssh runs on the far side. We give the launcher's path, because sshd's PATH lacks pi-inbox and often
 * Node.
 */
export const FAR_COMMAND = "~/.pi-inbox/bin/pi-inbox remote";
/** A message travels as base64, so a line can be longer than the largest message file. */
export const MAX_LINE_LENGTH = 2 * MAX_FILE_BYTES;
/** A login script may print a banner. A side that prints more than this, beside the protocol's own lines, is cut off. */
export const MAX_STRAY_LINES = 1000;
export const MAX_STRAY_BYTES = 1024 * 1024;
/**
 * The host part of the `origin` header of a message that came by ssh. No real host has this name, so no machine trusts
 * the paths in such a message, not even the machine that sent it.
 */
export const BY_SSH = "ssh";

interface AtTray {
  project: string;
  key: string;
}

export type FarRequest =
  /** Lists the running sessions. The answer is `{peers}`. */
  | { op: "peers" }
  /** Resolves an address. The answer is `{project, to, isUser, readers}`. */
  | { op: "resolve"; address: string; isReply: boolean }
  /** Writes a message to an inbox. `host` is what the sender's machine calls itself. The answer is `{isRepeat}`. */
  | ({ op: "post"; id: string; host: string; headers: Headers; body: string; wantsReplies: boolean } & AtTray)
  /**
   * Asks for news of the messages `ids`, removes the reply that `ack` names, and sets aside the reply that is `refused`.
   * The answer is `{news: [FarNews], reply: {id, file}}`, where `reply` is the oldest reply in the tray, if there is one.
   */
  | ({ op: "collect"; ids: string[]; ack?: string; refused?: { id: string; why: string } } & AtTray)
  /** Takes back a message that still waits. The answer is `{isCancelled}`. */
  | ({ op: "cancel"; id: string; isSilent: boolean } & AtTray);

/** What the far side says of one message that it has been sent. There is no news for an id that never arrived. */
export interface FarNews {
  id: string;
  state: string;
  isRead: boolean;
  /** What the receiver is doing, such as `api is working`. */
  text: string;
  reader?: string;
}

export function newsFrom(value: unknown): FarNews {
  const { id, state, isRead, text, reader } = fieldsOf(value);
  return {
    id: String(id),
    state: lineFrom(state, 20) ?? "",
    isRead: isRead === true,
    text: lineFrom(text) ?? "",
    reader: lineFrom(reader),
  };
}
