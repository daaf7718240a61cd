// `npm start`: a short story with two real pi sessions and a scripted model, in a scratch home and offline.
import { rmSync } from "node:fs";
import { until } from "./support/wait.ts";
import { newWorld } from "./support/world.ts";

const FAILURE = "FAIL orders.test.ts: total is undefined";
const QUESTION = "Did /orders rename total?";
const ANSWER = "Yes, it is now totalCents.";
const RELEASE = "The build is green. Tag the release.";

const tell = (text) => console.log(`\n${text}`);
const quote = (text) => console.log(text.trimEnd().replace(/^/gm, "    "));
const call = (input) => ({ calls: [["inbox", input]] });

const w = await newWorld({ settings: { sweepSeconds: 1 } });
try {
  const [web, api] = ["web", "api"].map((name) => w.newProject(name));
  const start = (project, ...args) => w.pi({ project, args });
  w.model.script = ({ last }) => {
    if (last.includes(FAILURE)) return call({ action: "ask", to: "api", subject: "Field names", message: QUESTION });
    if (last.includes(QUESTION)) return call({ action: "reply", message: ANSWER });
    return undefined;
  };
  const [first] = await Promise.all([start(web), start(api)]);
  console.log("Two pi sessions are idle, in the folders web and api.");

  tell("1. CI fails, and says so:  npm test 2>&1 | pi-inbox send web --from ci -s 'Tests failed'");
  await w.cli(["send", "web", "--from", "ci", "-s", "Tests failed"], { input: FAILURE });
  tell("   That wakes web. Its model reads:");
  quote((await w.request(FAILURE)).last);

  tell(`2. web asks api "${QUESTION}" and waits. Its tool call returns:`);
  quote((await w.request(ANSWER)).last);
  await first.idle();

  tell("3. More mail comes, and web dies by kill -9 after taking it and before storing it.");
  const killer = w.killAt("message_end");
  await first.reload();
  web.drop("release.md", RELEASE);
  await first.exited;
  rmSync(killer);
  quote((await w.cli(["list", web.dir])).stdout.split("\n")[0]);
  await start(web, "--continue");
  await until(() => web.read().includes("release.md"));
  console.log(`   web starts again. Copies of that message in its conversation: ${w.timesStored(RELEASE)}.`);

  tell("4. pi-inbox log");
  quote((await w.cli(["log"])).stdout);
} finally {
  await w.close();
}
