// Everything that reads what an earlier release stored. Format 1 is commit cb2a142, format 2 is 03746e7, and format 3 is
// 8b0f3e2. Each function gives the data in today's shape, so that no other module knows of the earlier ones.

import { basename, dirname, join } from "node:path";
import type { ClaimRecord, Owner } from "../delivery/source.ts";
import type { FileStats } from "./door.ts";
import { namesIn, removeTree, rename, statOf, unlessGone } from "./door.ts";
import { digest, makePrivateDir, moveInto } from "./files.ts";
import { readRecordIfSound, recordName, removeExpired, SEASON_MS, WEEK_MS } from "./records.ts";
import { inTurn } from "./turn.ts";

interface EarlierClaim {
  sessionFile?: string;
  offset?: number;
  files?: { ino?: number; inode?: string }[];
}

/** A claim of format 1 names no kind of transcript, because only pi had one. Up to format 2, no exact inode was kept. */
export function currentClaim<Stored extends ClaimRecord>(record: Stored): Stored {
  const { sessionFile: path, offset = 0, files } = record as EarlierClaim;
  return {
    ...record,
    ...(path && { transcript: { format: "pi", path, offset } }),
    ...(Array.isArray(files) && { files: files.map((file) => ({ inode: String(file?.ino), ...file })) }),
  };
}

/** Up to format 2, the birth time of a file was part of the name of its approval. */
export function earlierApprovalName(name: string, stats: FileStats): string {
  return recordName([stats.dev, stats.inode, stats.birthtimeMs, stats.size, stats.mtimeMs, name].join());
}

/** Up to format 3, the memories of a project's holds had a folder of their own. This moves them to `dir`. */
export function moveEarlierHolds(stateDir: string, project: string, dir: string): void {
  const earlier = join(stateDir, "held", digest(project));
  if (!statOf(earlier)) return;
  makePrivateDir(dir);
  for (const name of namesIn(earlier)) unlessGone(() => rename(join(earlier, name), join(dir, name)));
  removeTree(earlier);
}

/** Format 3 kept a record of each waiting script, with its process and the session that gets an answer which comes late. */
export function earlierScript(stateDir: string, questionId: string): { owner?: Owner; session?: string } | undefined {
  return readRecordIfSound(join(stateDir, "scripts", recordName(questionId)));
}

/** Up to format 3, the record of a delivered batch was in the inbox, with a folder for each continuation of each file. */
export function earlierFollowed<Batch extends ClaimRecord & { files?: object[] }>(
  archive: string,
): { path: string; read(): Batch | undefined; remove(): void }[] {
  const dir = join(archive, ".followed");
  const entries = namesIn(dir);
  return entries
    .filter((name) => name.endsWith(".json"))
    .map((name) => {
      const key = basename(name, ".json");
      const stepsOf = (index: number): string[] =>
        entries.filter((entry) => entry.startsWith(`${key}-${index}-`)).sort((a, b) => a.length - b.length);
      const withProgress = (file: object, index: number): object => {
        const steps = stepsOf(index).map((step) => join(dir, step));
        for (const step of steps)
          for (const left of namesIn(step, 2))
            unlessGone(() => inTurn(archive, left, () => rename(join(step, left), join(dirname(archive), left))));
        return { ...file, ...(steps.length > 0 && readRecordIfSound(join(steps.at(-1) ?? "", ".extent.json"))) };
      };
      return {
        path: join(dir, name),
        read: () => {
          const record = readRecordIfSound<Batch>(join(dir, name), 2);
          return Array.isArray(record?.files)
            ? currentClaim({ ...record, files: record.files.map(withProgress) })
            : undefined;
        },
        remove: () => {
          for (const entry of [name, ...entries.filter((other) => other.startsWith(`${key}-`))])
            removeTree(join(dir, entry));
        },
      };
    });
}

/** Up to format 3, the results of a session's children were in a folder called `results`. This moves them to `inbox`. */
export function moveEarlierResults(parentDir: string, inbox: string): void {
  const earlier = join(parentDir, "results");
  if (!statOf(earlier)) return;
  if (!statOf(inbox)) return void unlessGone(() => rename(earlier, inbox));
  for (const name of namesIn(earlier)) unlessGone(() => moveInto(join(earlier, name), inbox, name, earlier));
}

/** Up to format 2, the memory of an Orca pane held the one request that could be open. */
export function earlierOrcaRequest(
  memory: object,
): { id: string; terminal?: string; isUnrepeatable: boolean } | undefined {
  const { consumption } = memory as { consumption?: { requestId?: string; dispatchId?: string } };
  const { requestId, dispatchId } = consumption ?? {};
  const terminal = dispatchId && `dispatch:${dispatchId}`;
  return consumption && { id: requestId ?? "unknown", terminal, isUnrepeatable: !requestId };
}

/** Removes the folders of earlier formats once nothing in them can matter. */
export function removeEarlierRecords(stateDir: string, now: number): void {
  removeExpired(join(stateDir, "scripts"), WEEK_MS, now, true);
  removeExpired(join(stateDir, "held"), SEASON_MS, now, true);
}
