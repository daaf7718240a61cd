// The soak's mail: plain and urgent files, slow writers, the CLI and Orca.
import { writeFileSync } from "node:fs";
import { join } from "node:path";

const SLOW_WRITER = '{ printf %s "$1"; sleep "$3"; printf %s "$2"; } > "$0"';

export class Senders {
  sent = new Map();
  counts = { plain: 0, urgent: 0, slow: 0, cli: 0, orca: 0 };
  #writers = [];

  constructor(world, orca, run, random) {
    Object.assign(this, { world, orca, run, random });
  }

  sendOne() {
    const { world, random } = this;
    const number = this.sent.size;
    const text = `BEGIN ${number} ${"wörd 字 ".repeat(random.below(40))}\nEND ${number}.`;
    this.sent.set(number, text);
    const roll = random.below(100);
    const kind = roll < 2 ? "cli" : roll < 7 ? "slow" : roll < 22 ? "orca" : roll < 32 ? "urgent" : "plain";
    this.counts[kind]++;
    if (kind === "orca") {
      this.orca.send(this.run, { body: text });
      if (random.chance(0.2)) this.orca.send(this.run, { type: "heartbeat" });
    } else if (kind === "cli") {
      this.#writers.push(world.cli(["send", world.project.dir], { input: text }));
    } else if (kind === "slow") {
      const pause = String(random.pick([0.02, 0.2, 1.5]));
      const path = `${world.project.inbox}/${number}.md`;
      this.#writers.push(world.run(["sh", "-c", SLOW_WRITER, path, text.slice(0, -5), text.slice(-5), pause]));
    } else {
      const content = kind === "urgent" ? `---\npriority: urgent\n---\n${text}` : text;
      // A few names are used again and again, whenever the last file of that name has left the inbox.
      const name = random.chance(0.2) ? `again-${random.below(5)}.md` : `${number}.md`;
      try {
        writeFileSync(join(world.project.inbox, name), content, { flag: "wx" });
      } catch {
        world.project.drop(`${number}.md`, content);
      }
    }
  }

  async finish() {
    const failed = (await Promise.all(this.#writers)).find(({ status }) => status !== 0);
    if (failed) throw new Error(`A sender failed: ${failed.stderr}`);
  }
}
