// The hop count of what this process sends. It lives in the environment, so it survives `/reload`,
// and `pi-inbox` carries it too when the agent runs that from its shell.
const NEXT_HOPS = "PI_INBOX_HOPS";

export function nextHops(): number {
  return Number.parseInt(process.env[NEXT_HOPS] ?? "", 10) || 0;
}

export function recordHops(hops: number, mail: "starts run" | "joins run"): void {
  process.env[NEXT_HOPS] = String(Math.max(hops + 1, mail === "joins run" ? nextHops() : 0));
}

export function resetHops(): void {
  delete process.env[NEXT_HOPS];
}
