// Makes a Node on Linux take the code paths of macOS, by hiding /proc from the product. `npm run test:macos` preloads it.
const fs = require("node:fs");

const { existsSync } = fs;
fs.existsSync = (path) => !String(path).startsWith("/proc/") && existsSync(path);
require("node:module").syncBuiltinESMExports();
