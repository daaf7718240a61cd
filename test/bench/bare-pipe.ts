// The least that an extension can do to pass a message: the sender's tool writes to a FIFO, and the receiver reads from it.
import { openSync, writeSync } from "node:fs";
import { Socket } from "node:net";

export default function barePipe(pi) {
  const fd = openSync(process.env.PIPE, "r+");
  if (process.env.PIPE_ROLE === "receiver") {
    const pipe = new Socket({ fd, writable: false }).unref();
    pipe.on("data", (text) => pi.sendUserMessage(String(text), { deliverAs: "followUp" }));
  }
  pi.registerTool({
    name: "pipe",
    label: "Pipe",
    description: "Send a message.",
    parameters: { type: "object", properties: { message: { type: "string" } } },
    execute: async (_id, { message }) => ({ content: [{ type: "text", text: `${writeSync(fd, message)} bytes` }] }),
  });
}
