// A container that shares the project, and plants links in its inbox. They point at files that the soak has made for the
// purpose in its own home, which the container cannot see.
import { join } from "node:path";
import { container } from "../support/container.ts";
import { write } from "../support/scratch.ts";
import { PRIVATE } from "./audit-outside.ts";

/**
 * The links take the place of messages, of the names that delivered mail is about to get, of a record, and of folders. The
 * container puts each folder back afterwards, since deleting mail is not what is tested here. So it can only replace the
 * folder of claims at a moment when that is empty.
 */
const PLANT = `
  outside=$1 next=$2
  mkdir -p .claude-inbox/.read/.claims && cd .claude-inbox || exit 1
  ln -s "$outside/notes.md" link.md
  ln -s "$outside/folder" link-to-folder
  ln -s "$outside/absent.md" dangling.md
  cd .read
  ln -s "$outside/folder" .claims/100000000000
  for n in $(seq "$next" $((next + 20))); do ln -s "$outside/notes.md" "$n.md"; done
  folders=".writers .seen .discarded .peers .out"
  for name in $folders; do mv -T $name $name.aside; ln -sT "$outside/folder" $name; done
  for n in 1 2 3 4 5 6 7 8 9 10; do ln -sfT "$outside/record.json" .recent.json; sleep 0.1; done
  rm .claims/100000000000
  for n in $(seq 50); do rmdir .claims; ln -sT "$outside/folder" .claims && break; sleep 0.02; done
  sleep 0.5
  for name in .claims $folders; do
    [ -L $name ] && rm $name
    [ -d $name.aside ] && mkdir -p $name && find $name.aside -mindepth 1 -maxdepth 1 -exec mv -n -t $name {} +
    rm -rf $name.aside
  done
  rm ../link.md ../link-to-folder ../dangling.md
`;

export function makeLinkTargets(w) {
  for (const name of ["notes.md", "record.json", "folder/notes.md"]) write(join(w.home, "outside", name), PRIVATE);
}

export async function plantLinks({ w, senders }) {
  const planter = await container(w, { name: "planter", install: false });
  const args = [join(w.home, "outside"), String(senders.total)];
  const { status, stderr } = await senders.during(() => planter.run(["sh", "-c", PLANT, "plant", ...args]));
  if (status !== 0) throw new Error(`The container could not plant its links: ${stderr}`);
  await planter.remove();
}
