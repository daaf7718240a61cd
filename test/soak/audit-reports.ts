// Judges what the reports said of each message, by the transcripts and by what the soak itself did to that message.
import { isOnlyAFile } from "./auditor.ts";

const READ = ["stored", "answered", "finished", "failed"];

/** A file that was written again, or whose reading no ledger here saw, is truly both read and waiting. */
const mayWaitAgain = (line) => isOnlyAFile(line) && (line.returns || (line.wasReadElsewhere && line.wasDeleted));

function whyFalse({ state, reason = "", expected, wasStored, isStored }, line) {
  if (expected && state !== expected) return `it was ${expected}`;
  if (READ.includes(state)) {
    if (!isStored) return "no transcript had it";
    return state !== "stored" && !line.isQuestion && "it is no question";
  }
  switch (state) {
    // A reader that has stored a message keeps its claim for a moment longer.
    case "claimed":
      return false;
    case "held":
    case "waiting":
      if (wasStored && !mayWaitAgain(line)) return "a transcript had it already";
      return /inbox was deleted/.test(reason) && !line.wasDeleted && "git had not deleted it";
    case "gone":
      return !line.isGone && "nobody had deleted its project";
    case "cancelled":
    case "replaced":
    case "discarded":
      return !line.mayBeSetAside && "nobody had set it aside";
    default:
      return "it has no such state";
  }
}

/**
 * A statement is what one `report` said of the line with this `number`: a `state`, and perhaps a `reason`. `wasStored` and
 * `isStored` say whether a transcript had the line just before and just after the report. `expected` is the state in which
 * the soak was keeping the message. A report that left out a message which it had to name has the state `missing`.
 */
export function auditReports(statements, lines) {
  return statements.flatMap((statement) => {
    const { report, number, state, reason } = statement;
    const why = whyFalse(statement, lines[number]);
    return why ? `${report} called line ${number} ${state}${reason ? ` (${reason})` : ""}, but ${why}` : [];
  });
}
