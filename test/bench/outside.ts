// What runs outside pi on Linux: the command, another machine, and the Windows builds.
import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { machine } from "../support/machine.ts";
import { LAST_RELEASE, unpackRelease } from "../support/released.ts";
import { CLI, ROOT } from "../support/world.ts";
import { atMost, figure, inWorld, timeCommands } from "./measure.ts";

export const command = () =>
  inWorld({}, async (w) => {
    const released = join(unpackRelease(join(w.home, "released"), LAST_RELEASE), "lib", "cli", "pi-inbox.mjs");
    const rows = [];
    for (const node of new Set([process.env.SYSTEM_NODE ?? process.execPath, process.execPath])) {
      const version = (await w.run([node, "-v"])).stdout.trim();
      for (const args of [["send", ".", "hello"], ["peers"]]) {
        const lines = [["-e", ""], ...[released, CLI].map((script) => [script, ...args])];
        const [bare, before, ours] = await timeCommands(
          lines.map((line) => () => w.run([node, ...line])),
          25,
        );
        rows.push(
          atMost(`What ${args[0]} adds to Node ${version}, over ${LAST_RELEASE}`, ours - bare, before - bare, 0.6),
        );
      }
    }
    return rows;
  });

export const remote = () =>
  inWorld({}, async (w) => {
    const far = await machine(w, { isDirect: true });
    await far.pi({ args: ["--name", "api"] });
    const [login, near, distant] = await timeCommands(
      [
        () => w.run(["ssh", "build", "true"]),
        ...[".", "build:api"].map((address) => () => w.cli(["send", address, "hello", "--low"])),
      ],
      9,
    );
    return [atMost("send to another machine, over an ssh login and a local send", distant, login + near, 1.5)];
  });

/** Needs the tools that `npm run test:windows` installs. */
export async function windows() {
  const measure = "A dropped file to the model under Wine, over a message from pi-inbox send";
  if (!existsSync(join(ROOT, ".tools", "windows")))
    return [figure(measure, "not run", "Run npm run test:windows first.")];
  const { stdout } = await promisify(execFile)(process.execPath, [
    join(ROOT, ".scripts", "wine.mjs"),
    "test/bench/on-windows.ts",
  ]);
  return [atMost(measure, ...JSON.parse(/^\[.*\]/m.exec(stdout)[0]), 3)];
}
