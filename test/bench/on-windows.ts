// Runs under Wine, and prints as JSON the median times from the writing of a message to the model's request.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { openHome } from "../../lib/ledger/home.ts";
import { scriptOutbox } from "../../lib/post/script-sender.ts";
import { newWorld } from "../support/world.ts";
import { interleave } from "./latency.ts";
import { median, now } from "./measure.ts";

const w = await newWorld();
try {
  w.project.withInbox();
  await w.pi();
  await w.flush();
  // This is the code of `pi-inbox send`, without the start of its process.
  const outbox = scriptOutbox(openHome([], console.error, w.agentDir), { cwd: w.project.dir });
  const cases = {
    dropped: (token) => writeFileSync(join(w.project.inbox, `${token}.md`), token),
    sent: (message) => {
      void outbox.send(".", { message });
      const writtenAt = now();
      return () => writtenAt;
    },
  };
  const { dropped, sent } = await interleave(w, cases, 15, 300);
  console.log(JSON.stringify([dropped, sent].map(median)));
} finally {
  await w.close();
}
