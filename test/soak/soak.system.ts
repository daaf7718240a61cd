import assert from "node:assert/strict";
import { underBoth } from "../support/in-orca.ts";
import { soak } from "./soak.ts";

const NOTHING = { lost: [], doubled: [], altered: [], unended: [], endedTwice: [], claims: [] };

underBoth("a short soak loses, doubles, alters, misreports and leaves behind nothing", async (_, contract) => {
  const { findings, lines } = await soak({ seed: 1, messages: 300, disruptions: 20, contract });
  const kinds = [...findings.lost, ...findings.doubled].map((number) => lines[number].kind);
  assert.deepEqual(
    { ...findings, kinds },
    { ...NOTHING, misreported: [], outside: [], waiting: [], processes: [], kinds: [] },
  );
});
