// Plays a far machine that misbehaves, in the place of `ssh`. The first argument says how, and the second names a log.
import { appendFileSync, writeSync } from "node:fs";
import { createInterface } from "node:readline";

const [fault, log] = process.argv.slice(2);
const say = (line) => process.stdout.write(`${JSON.stringify(line)}\n`);
const ENDLESS = { "empty lines": [1, "\n"], "one line": [1, "x"], complaints: [2, "no\n"] };
let asked;
let replies = 0;

function reply(inReplyTo, body) {
  const id = `20260101T000000Z-00${String(++replies).padStart(6, "0")}`;
  return { id, file: Buffer.from(`---\nin-reply-to: ${inReplyTo}\n---\n${body}`).toString("base64") };
}

function answer({ op, id, refused }) {
  if (op === "resolve") return { project: "/far", readers: [] };
  if (op === "post") asked = id;
  if (op !== "collect") return {};
  if (refused) return appendFileSync(log, `${refused.why}\n`);
  if (fault === "replies") return { reply: reply(asked, "again") };
  if (fault === "large replies to nothing") return { reply: reply("nothing", "x".repeat(5e6)) };
  if (fault === "changing news") return { news: [{ id: asked, state: ["stored", "expired"][replies++ % 2] }] };
}

say({ hello: { release: "9", protocols: [1] } });
for await (const line of createInterface({ input: process.stdin })) {
  const request = JSON.parse(line);
  const [fd, piece] = (request.op === "collect" && ENDLESS[fault]) || [];
  while (piece) {
    try {
      writeSync(fd, piece.repeat(10_000));
    } catch (error) {
      if (error.code !== "EAGAIN") process.exit();
    }
  }
  say({ ...answer(request), number: request.number });
}
