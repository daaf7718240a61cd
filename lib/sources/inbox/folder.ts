// Where a project's inbox is, and which names in it can be messages.
import { join } from "node:path";

/** Editors, browsers, transfer and sync tools, and file managers. Dot-files never get this far. */
const TEMPORARY = [
  /\.(sw[nopx]|kate-swp|crswap|tmp|temp|part|partial|filepart|crdownload|opdownload|download|!sync|!qb)$/i,
  /~$|^~\$|^#.*#$|^~syncthing~|\.tmp\.\d+\.\w+$|___jb_(tmp|old)___$/,
  /^(4913|thumbs\.db|desktop\.ini)$/i,
];

export function inboxOf(project: string): string {
  return join(project, ".claude-inbox");
}

export function isMessageName(name: string): boolean {
  return !name.startsWith(".") && !TEMPORARY.some((pattern) => pattern.test(name));
}
