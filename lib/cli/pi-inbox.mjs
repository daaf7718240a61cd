#!/usr/bin/env node
import { register } from "tsx/esm/api";

// The tsconfig.json of whatever folder we are run in is none of our business.
register({ tsconfig: false });
const { main } = await import("./main.ts");
process.exitCode = await main(process.argv.slice(2));
