// Works out which project an MCP client has open. An editor may start its servers anywhere, such as in the home folder.

import { homedir } from "node:os";
import { dirname, sep } from "node:path";
import { fileURLToPath } from "node:url";
import { inboxOf } from "../../inbox/folder.ts";
import { statOf } from "../../store/door.ts";
import { folderAt, ifReadable } from "../../store/files.ts";

/**
 * Returns the client's project. `roots` are the client's answer to `roots/list`. Cursor names its folders in a variable
 * instead. If the server was started inside an open folder, the project is `cwd`. Returns undefined if the only candidate
 * is the home folder or the root folder, and has no inbox.
 */
export function openProject(roots: unknown, cwd = folderAt(".") ?? sep): string | undefined {
  const paths = (Array.isArray(roots) ? roots : []).flatMap((root) => ifReadable(() => fileURLToPath(root.uri)) ?? []);
  const named = paths.length > 0 ? paths : (process.env.WORKSPACE_FOLDER_PATHS?.split(",") ?? []);
  const folders = named.flatMap((path) => (path && folderAt(path)) || []);
  const isInside = folders.some((folder) => `${cwd}${sep}`.startsWith(`${folder}${sep}`));
  const folder = isInside ? cwd : (folders[0] ?? cwd);
  const isNoProject = folder === folderAt(homedir()) || folder === dirname(folder);
  return isNoProject && !statOf(inboxOf(folder)) ? undefined : folder;
}
