// The time from one agent's tool call to the other agent's model, against a rival's and against the least that is possible.
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { callPrompt } from "../support/model.ts";
import { LAST_RELEASE, unpackRelease } from "../support/released.ts";
import { ROOT } from "../support/world.ts";
import { interleave } from "./latency.ts";
import { atMost, figure, inWorld, makeRepository, median, ms } from "./measure.ts";

const ROUNDS = 100;
const extensionIn = (root) => join(root, "extensions", "inbox-monitor.ts");

/** PI_INBOX_RIVAL names a checkout of pi-intercom. Without one, our last release stands in, and the target is lower. */
function rivalIn(w) {
  const { PI_INBOX_RIVAL: folder } = process.env;
  if (folder) return { title: "pi-intercom", extension: join(folder, "index.ts"), tool: "intercom", target: 1 };
  const extension = extensionIn(unpackRelease(join(w.home, "released"), LAST_RELEASE));
  return { title: LAST_RELEASE, extension, tool: "inbox", target: 0.8 };
}

/** Each contender has a pair of sessions in two git repositories, and all share one home. */
export const agentToAgent = () =>
  inWorld({ install: false }, async (w) => {
    const pipe = join(w.home, "pipe");
    execFileSync("mkfifo", [pipe]);
    const contenders = {
      ours: { extension: extensionIn(ROOT), tool: "inbox" },
      rival: rivalIn(w),
      pipe: { extension: fileURLToPath(new URL("bare-pipe.ts", import.meta.url)), tool: "pipe" },
    };
    const cases = {};
    for (const [name, { extension, tool }] of Object.entries(contenders)) {
      const start = (role) =>
        w.pi({
          project: makeRepository(w.newProject(`${role}-${name}`)),
          args: ["-e", extension, "--name", `${role}-${name}`],
          env: { PIPE: pipe, PIPE_ROLE: role },
        });
      await start("receiver");
      const sender = await start("sender");
      cases[name] = (message) => {
        sender.prompt(callPrompt([tool, { action: "send", to: `receiver-${name}`, message }]));
        return () => w.calledAt;
      };
    }
    const times = await interleave(w, cases, ROUNDS);
    const [ours, rival, limit] = Object.values(times).map(median);
    const { title, target } = contenders.rival;
    return [
      atMost(`One agent's tool call to the other's model, over ${title}`, ours, rival, target),
      figure("The same, over two pi joined by a bare pipe", (ours / limit).toFixed(2), `${ms(ours)} over ${ms(limit)}`),
    ];
  });
