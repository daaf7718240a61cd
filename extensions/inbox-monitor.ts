// The file that pi loads. pi's own loader spends about a millisecond on each of our files at every start, so the extension
// runs from the same compile cache as the command. Where there can be no such cache, pi's loader runs the sources.
import * as codingAgent from "@earendil-works/pi-coding-agent";
import * as tui from "@earendil-works/pi-tui";
import { loadCompiled } from "../lib/loader/load.mjs";

type Extension = typeof import("../lib/hosts/pi/extension.ts");

const packages = { "@earendil-works/pi-coding-agent": codingAgent, "@earendil-works/pi-tui": tui };
const loading = (loadCompiled("hosts/pi/extension.ts", packages) ??
  import("../lib/hosts/pi/extension.ts")) as Promise<Extension>;

export default async function inboxMonitor(pi: codingAgent.ExtensionAPI): Promise<void> {
  await (await loading).startExtension(pi);
}
