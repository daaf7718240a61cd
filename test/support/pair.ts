// Two real sessions in two projects, and scripts for what their models do.
import { readFileSync } from "node:fs";
import { world } from "./world.ts";

export const reply = (message, more) => ({ calls: [["inbox", { action: "reply", message, ...more }]] });
export const isQuestion = ({ role, last }) => role === "user" && last.includes("(To answer");
export const sessionOf = async (pi) => readFileSync((await pi.state()).sessionFile, "utf8");
export const jsonOf = async (result) => JSON.parse((await result).stdout);

export async function pair(t, options) {
  const w = await world(t, options);
  const api = w.newProject("api");
  const [planner, reviewer] = await Promise.all([
    w.pi({ args: ["--name", "planner"] }),
    w.pi({ project: api, args: ["--name", "reviewer"] }),
  ]);
  return { w, api, planner, reviewer };
}
