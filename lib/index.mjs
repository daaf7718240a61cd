// Loads the public API from its TypeScript source, without changing how the rest of the program is loaded.
import { tsImport } from "tsx/esm/api";

export const { openMailbox } = await tsImport("./index.ts", { parentURL: import.meta.url, tsconfig: false });
