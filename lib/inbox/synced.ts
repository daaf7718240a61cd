// Detects that a sync tool copies an inbox. Sessions on two machines can then each claim the same file, so mail may be
// delivered twice.
import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { readBytes, statOf } from "../store/door.ts";

const MARKERS = { ".stfolder": "Syncthing", ".dropbox.cache": "Dropbox", ".sync/ID": "Resilio Sync" };
const CLOUD_FOLDER = /[\\/](Library[\\/](CloudStorage|Mobile Documents)|OneDrive[^\\/]*)[\\/]/;
const CONFLICT_COPY = /\.sync-conflict-\d{8}|conflicted copy/;

function toolAt(dir: string): string | undefined {
  const ignored = join(dir, ".stignore");
  if (statOf(ignored)?.isFile() && readBytes(ignored, 65_536).includes(".claude-inbox")) return undefined;
  const [, tool] = Object.entries(MARKERS).find(([marker]) => existsSync(join(dir, marker))) ?? [];
  return tool ?? (dirname(dir) === dir ? undefined : toolAt(dirname(dir)));
}

/**
 * Returns a warning for the user if the inbox seems to be synced. `names` are names of files in the inbox, which may
 * show a tool's conflict copies.
 */
export function syncWarning(inbox: string, names: string[]): string | undefined {
  const isCopied = CLOUD_FOLDER.test(inbox) || names.some((name) => CONFLICT_COPY.test(name));
  const tool = toolAt(dirname(inbox)) ?? (isCopied && "a sync tool");
  const cure = "Have it ignore .claude-inbox, and reach other machines by the machines setting.";
  return tool ? `${inbox} seems to be copied by ${tool}, which can deliver mail twice. ${cure}` : undefined;
}
