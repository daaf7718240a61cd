// The wire between ssh and sshd. The file that it is given says how it behaves: `{isDown}`, `{isSilent}`, or `{cutAt}`, which
// drops the connection in place of that packet, and with `isOnce` mends the link for the next.
import { spawn } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";

const [control, program, ...args] = process.argv.slice(2);
const state = () => JSON.parse(readFileSync(control, "utf8") || "{}");
if (state().isDown) process.exit(1);
const sshd = spawn(program, args, { stdio: ["pipe", "pipe", "ignore"] }).on("close", () => process.exit());
let packets = 0;
let hasLost = false;
for (const [from, to] of [
  [process.stdin, sshd.stdin],
  [sshd.stdout, process.stdout],
]) {
  to.on("error", () => process.exit());
  from.on("end", () => to.end());
  from.on("data", (packet) => {
    const { isDown, isSilent, cutAt, isOnce } = state();
    const isCut = ++packets === cutAt;
    if (isCut && isOnce) writeFileSync(control, "{}");
    if (isDown || isCut) process.exit(1);
    hasLost ||= isSilent;
    if (!hasLost) to.write(packet);
  });
}
