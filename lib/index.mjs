// Loads the public API from its TypeScript source, without changing how the rest of the program is loaded.
import { load } from "./loader/load.mjs";

export const { openMailbox } = /** @type {typeof import("./index.ts")} */ (await load("index.ts"));
