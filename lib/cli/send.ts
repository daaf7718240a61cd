// `send`. Unless it waits, it loads nothing of the receiving half.
import { EVERYONE, parseAddress } from "../message/address.ts";
import { shortMessageId } from "../message/id.ts";
import type { Sent } from "../post/outbox.ts";
import type { Output, Run } from "./command.ts";
import { draftOf, jsonOfSent, openSender, timeoutOf } from "./drafting.ts";
import { UsageError } from "./flags.ts";

/** Returns a sent message's status with its id. The status of mail that is to be delivered later has the id already. */
function withId({ id, status }: Sent): string {
  const short = shortMessageId(id);
  return status.includes(short) ? status : `${status} Its id is ${short}.`;
}

export const send: Run = async ([to, ...words], flags, shell) => {
  if (to === undefined) throw new UsageError("A target is missing.");
  const outbox = openSender(shell, flags);
  const { home } = outbox;
  const timeoutMs = timeoutOf(flags, home);
  outbox.check(to);
  const draft = await draftOf(words, flags, shell, home);
  // Only a `send` that waits reads the steady clock, because Node takes a while to load that clock.
  const deadline = flags.wait && home.clock.now() + timeoutMs;
  const all = await outbox.send(to, { ...draft, patienceMs: timeoutMs });
  const outputs: Output[] = [];
  for (const sent of all) {
    if (deadline) outputs.push(await (await import("./waiting.ts")).untilRead(outbox, sent, deadline));
    else outputs.push({ text: withId(sent), json: jsonOfSent(sent, "queued") });
  }
  const json = outputs.map(({ json }, index) => ({ ...(json as object), session: all[index]?.target.readers[0]?.id }));
  return {
    ...outputs.find(({ isFailure }) => isFailure),
    text: outputs.map((output) => output.text).join("\n"),
    json: parseAddress(to).session === EVERYONE ? json : outputs[0]?.json,
  };
};
