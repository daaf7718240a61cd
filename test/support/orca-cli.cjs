#!/usr/bin/env node
// Stands in for Orca's CLI. Like the real one, it passes its call to the runtime (orca.ts) and prints the reply.
const { connect } = require("node:net");

const started = Date.now();
const keepalive = setInterval(
  () =>
    process.stderr.write(
      `${JSON.stringify({ _keepalive: true, _heartbeat: true, elapsedMs: Date.now() - started })}\n`,
    ),
  Number(process.env.ORCA_STAND_IN_KEEPALIVE_MS ?? 15_000),
);
const { ORCA_TERMINAL_HANDLE: handle, ORCA_PANE_KEY: pane, ORCA_STAND_IN_SOCKET: path } = process.env;
const socket = connect(path);
socket.write(`${JSON.stringify({ args: process.argv.slice(2), handle, pane, pid: process.pid })}\n`);

let received = "";
socket.setEncoding("utf8").on("data", (chunk) => {
  received += chunk;
  if (chunk.endsWith("\n")) print(JSON.parse(received));
});
socket.on("error", () => {});
socket.on("close", () => {
  const error = { code: "runtime_unavailable", message: "Could not connect to the running Orca app." };
  if (!received) print({ id: "local", ok: false, error, _meta: { runtimeId: null } });
});

function print(reply) {
  clearInterval(keepalive);
  process.exitCode = reply.ok ? 0 : 1;
  const text = reply.raw ?? `${JSON.stringify(reply, null, reply._meta ? 2 : 0)}\n`;
  // The benchmark times a batch from here.
  const printedAt = performance.timeOrigin + performance.now();
  process.stdout.write(text);
  socket.end(`${JSON.stringify({ printedAt })}\n`);
}
