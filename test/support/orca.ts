// Serves the stand-in runtime to the stand-in executable, which is installed where Orca's terminals have it on Linux.
import { once } from "node:events";
import { mkdirSync, symlinkSync } from "node:fs";
import { createServer } from "node:net";
import { delimiter, join } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { CONTRACTS } from "./orca-released.ts";

export const PANE = "tab_coord:1";

export async function startOrca(dir, contract = "August") {
  const orca = Object.assign(new CONTRACTS[contract](), {
    calls: [],
    /** Returns a reply to give instead of the runtime's, or a promise that delays the call. */
    intercept: (_call) => undefined,
    executable: join(dir, "linux-orca-cli-shim", "orca"),
    close: () => server.close(),
  });
  mkdirSync(join(orca.executable, ".."));
  symlinkSync(fileURLToPath(new URL("orca-cli.cjs", import.meta.url)), orca.executable);
  orca.env = {
    PATH: [join(orca.executable, ".."), process.env.PATH].join(delimiter),
    ORCA_TERMINAL_HANDLE: "term_coord",
    TERM_PROGRAM_VERSION: "1.4.999",
    ORCA_PANE_KEY: PANE,
    ORCA_STAND_IN_SOCKET: join(dir, "orca.sock"),
    ORCA_STAND_IN_KEEPALIVE_MS: "200",
  };

  const server = createServer((socket) => {
    const gone = new AbortController();
    socket.on("close", () => gone.abort());
    const lines = createInterface(socket).on("error", () => {});
    lines.once("line", async (line) => {
      const call = JSON.parse(line);
      orca.calls.push(call);
      lines.on("line", (printed) => Object.assign(call, JSON.parse(printed)));
      const instead = await orca.intercept(call);
      if (!gone.signal.aborted) socket.write(`${JSON.stringify(instead ?? (await orca.call(call, gone.signal)))}\n`);
    });
  });
  await once(server.listen(orca.env.ORCA_STAND_IN_SOCKET).unref(), "listening");
  return orca;
}
