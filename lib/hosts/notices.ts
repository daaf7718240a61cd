// What a host has to tell its user, each text once.

/** Bounds the memory of a session that runs for months. */
const REMEMBERED = 1000;

export function isNews(told: Set<string>, problem: string): boolean {
  if (told.has(problem)) return false;
  if (told.size >= REMEMBERED) told.clear();
  told.add(problem);
  return true;
}

/** `/inbox` is pi's. Elsewhere, the user has the CLI. */
export function forShell(problem: string): string {
  return problem.replaceAll("/inbox release", "pi-inbox release").replace(" or /inbox resume", "");
}
