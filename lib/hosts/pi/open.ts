// The part of the extension that loads once pi is up.
import { getAgentDir } from "@earendil-works/pi-coding-agent";
import { openHome } from "../../ledger/home.ts";
import { Session, type SessionOptions } from "../../session/session.ts";
import { AGENTS } from "../agents.ts";
import type { Scope } from "./scope.ts";
import { pi } from "./spec.ts";
import { offerAbandonedMail } from "./tree.ts";

export function newSession(scope: Scope, options: Omit<SessionOptions, "spec" | "home">): Session {
  const home = openHome(AGENTS, (problem) => scope.report(problem), getAgentDir());
  const session = new Session({ ...options, spec: pi, home });
  offerAbandonedMail(scope, () => session.mailbox);
  return session;
}
