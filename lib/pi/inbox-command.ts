// `/inbox` and its subcommands.
import { describeRow, overview, type Row } from "../inbox/overview.ts";
import { messageOf, oneLine, plural, someOf } from "../text.ts";
import { carry } from "./carry.ts";
import type { Mailbox } from "./mailbox.ts";
import type { OrcaConnection } from "./orca.ts";

const LISTED_ROWS = 50;

export function rowsOf({ inbox, queue }: Mailbox): Promise<Row[]> {
  return overview(inbox, queue.held(), queue.obstacle() ?? "it is about to be delivered");
}

async function status(mailbox: Mailbox, orca?: OrcaConnection): Promise<string> {
  const rows = (await rowsOf(mailbox)).filter((row) => row.state !== "read");
  const lines = [`Inbox: ${oneLine(mailbox.inbox.spool.dir)}`, orca?.status(), mailbox.queue.pause.reason()];
  lines.push(...rows.slice(0, LISTED_ROWS).map(describeRow));
  if (rows.length > LISTED_ROWS) lines.push(`… and ${plural(rows.length - LISTED_ROWS, "more file")}`);
  return lines.filter(Boolean).join("\n");
}

export function release({ inbox, queue }: Mailbox, { name, mail, held }: Row): string {
  const flaw = inbox.spool.flaw();
  if (flaw) throw new Error(`${flaw}. Replace it with a real folder.`);
  if (held) queue.release(held);
  if (mail) carry().released.add(mail.version);
  inbox.changed();
  return `Released ${someOf(held?.claim.names ?? [name])}.`;
}

export function registerInboxCommand(mailbox: Mailbox, orca?: OrcaConnection): void {
  const { scope, queue } = mailbox;
  const run = async (args: string): Promise<string> => {
    const [, verb = "", rest = ""] = /^(\S*)\s*(.*)$/s.exec(args.trim()) ?? [];
    if (verb === "" || verb === "status") return status(mailbox, orca);
    if (verb === "pause" || verb === "resume") {
      queue.pause[verb]();
      queue.ring();
      return verb === "pause" ? "Paused until /inbox resume." : "Resumed.";
    }
    if (verb !== "release") throw new Error("Use /inbox, /inbox pause, /inbox resume or /inbox release <file>.");
    const row = (await rowsOf(mailbox)).find((row) => row.state === "held" && oneLine(row.name) === rest);
    if (!row) throw new Error(`No held file is called "${rest}".`);
    return release(mailbox, row);
  };
  scope.pi.registerCommand("inbox", {
    description: "Show waiting and held mail; pause, resume or release it",
    handler: async (args, { ui }) => {
      try {
        ui.notify(await run(args), "info");
      } catch (error) {
        ui.notify(`inbox: ${messageOf(error)}`, "error");
      }
    },
  });
}
