// Where a project's inbox is, and which names in it can be messages.

import { join } from "node:path";
import { INBOX } from "../store/door.ts";
import { Spool } from "../store/spool.ts";

/**
 * The names of the temporary files that editors, browsers, and transfer and sync tools make. Dot-files need no pattern,
 * since none is a message.
 */
const TEMPORARY = [
  /\.(sw[nopx]|kate-swp|crswap|tmp|temp|part|partial|filepart|crdownload|opdownload|download|!sync|!qb)$/i,
  /~$|^~\$|^#.*#$|^~syncthing~|\.tmp\.\d+\.\w+$|___jb_(tmp|old)___$/,
  /^4913$/,
];

/**
 * The names of the files that Windows, WSL and macOS put beside a real file. WSL shows the colon of an NTFS stream as
 * U+F03A. The other such files of macOS are dot-files.
 */
const COMPANIONS = [
  /[:\uf03a](Zone\.Identifier|SmartScreen|encryptable|AFP_\w+|com\.(apple|dropbox)\.[\w.:\uf03a]+|\$DATA|ms-properties|OECustomProperty|sec\.endpointdlp|mshield)$/i,
  /^((eh)?thumbs(_vista)?\.db|desktop\.ini|Icon[\r\uf00d])$/i,
  /\.sb-[0-9a-f]{8}-\w{6}$|~RF[0-9a-f]+\.TMP$/i,
];

export function inboxOf(project: string): string {
  return join(project, INBOX);
}

export function isMessageName(name: string): boolean {
  return !name.startsWith(".") && ![...TEMPORARY, ...COMPANIONS].some((pattern) => pattern.test(name));
}

export function spoolOf(project: string): Spool {
  return new Spool(inboxOf(project));
}

/** The folder in which the inodes of delivered files are kept, for as long as their writers may add to them. */
export function writersDir(spool: Spool): string {
  return join(spool.archive, ".writers");
}
