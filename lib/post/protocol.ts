// What two machines say to each other, as one JSON object a line. The far side first says `{hello: {release, protocols}}`.
// Each answer has the `number` of its request, and either `error` or the fields that are named here. Fields are only added.

import { fieldsOf, lineFrom } from "../ledger/untrusted.ts";
import type { Headers } from "../message/headers.ts";
import { MAX_FILE_BYTES } from "../message/message.ts";

export const PROTOCOL = 1;
/** sshd's PATH has neither pi-inbox nor, often, Node. */
export const FAR_COMMAND = "~/.pi-inbox/bin/pi-inbox remote";
/** Text goes as base64. */
export const MAX_LINE_LENGTH = 2 * MAX_FILE_BYTES;
/** A login script may print a banner. A side that prints more than this, beside the protocol's own lines, is cut off. */
export const MAX_STRAY_LINES = 1000;
export const MAX_STRAY_BYTES = 1024 * 1024;
/** In the `origin` of what came by ssh. It is no host, so not even the sender's own trusts that message's paths. */
export const BY_SSH = "ssh";

interface AtTray {
  project: string;
  key: string;
}

export type FarRequest =
  /** `{peers}` */
  | { op: "peers" }
  /** `{project, to, isUser, readers}` */
  | { op: "resolve"; address: string; isReply: boolean }
  /** `{isRepeat}`. `host` is what the sender's machine calls itself. */
  | ({ op: "post"; id: string; host: string; headers: Headers; body: string; wantsReplies: boolean } & AtTray)
  /**
   * Removes the reply that `ack` names, and sets aside the one that is `refused`. `{news: [FarNews], reply: {id, file}}`,
   * with the oldest reply if there is one.
   */
  | ({ op: "collect"; ids: string[]; ack?: string; refused?: { id: string; why: string } } & AtTray)
  /** `{isCancelled}` */
  | ({ op: "cancel"; id: string; isSilent: boolean } & AtTray);

/** What the far side says of one message that it has been sent. There is no news for an id that never arrived. */
export interface FarNews {
  id: string;
  state: string;
  isRead: boolean;
  /** Such as `api is working`. */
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
