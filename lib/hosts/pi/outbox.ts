// A session as a sender.
import { basename } from "node:path";
import { AddressError, resolveAddress } from "../../mailbox/address.ts";
import { nextHops } from "../../mailbox/hops.ts";
import { type Letter, type Sent, send } from "../../mailbox/send.ts";
import { answersTo, shortId } from "../../message/names.ts";
import type { Mailbox } from "./mailbox.ts";

export function sendFrom(mailbox: Mailbox, address: string, letter: Letter, hops = nextHops()): Sent {
  const self = mailbox.announcer.self();
  const peers = mailbox.announcer.others();
  if (answersTo(self, address) && !peers.some((peer) => answersTo(peer, address))) {
    throw new AddressError(`"${address}" is this session, which never receives what it sends.`);
  }
  const sender = {
    name: self.name ?? basename(self.project),
    address: `${self.project}#${shortId(self.id)}`,
    hops,
    maxHops: mailbox.scope.settings.maxHops,
  };
  return send(sender, resolveAddress(address, self.project, peers, letter.inReplyTo !== undefined), letter);
}
