// Installs Wine and the Windows builds of Node, PowerShell and the agents into `.tools/windows`, once. It takes 2 GB.
// Wine 10 comes from Debian 13, through a package list of its own, since an older Wine cannot start the agents.
import { execFileSync } from "node:child_process";
import { cpSync, existsSync, mkdirSync, readdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

const root = fileURLToPath(new URL("..", import.meta.url));
const tools = join(root, ".tools", "windows");
const PACKAGES = ["wine64", "libwine", "libc6", "libgcc-s1", "libunwind8", "liblzma5", "libz-mingw-w64", "patchelf"];

const run = (program, args, options) => execFileSync(program, args, { stdio: ["ignore", 2, 2], ...options });

/** Fills a folder, unless it has been filled for this `version` already. */
function once(name, version, fill) {
  const folder = join(tools, name);
  const mark = join(folder, ".version");
  if (existsSync(mark) && readFileSync(mark, "utf8") === version) return;
  rmSync(folder, { recursive: true, force: true });
  mkdirSync(tools, { recursive: true });
  fill(folder);
  writeFileSync(mark, version);
}

function downloadFromDebian13(folder) {
  const uris = execFileSync("apt-get", ["--print-uris", "update"], { encoding: "utf8" });
  const [, mirror] = /^'(\S+\/debian)\/dists\//m.exec(uris) ?? [];
  if (!mirror) throw new Error("Wine comes from Debian, so apt needs a Debian mirror among its sources.");
  mkdirSync(join(folder, "lists", "partial"), { recursive: true });
  writeFileSync(join(folder, "status"), "");
  const keyring = "/usr/share/keyrings/debian-archive-keyring.gpg";
  writeFileSync(join(folder, "sources.list"), `deb [signed-by=${keyring}] ${mirror} trixie main\n`);
  const options = Object.entries({
    "Dir::Etc::SourceList": join(folder, "sources.list"),
    "Dir::Etc::SourceParts": "-",
    "Dir::State::Lists": join(folder, "lists"),
    "Dir::State::Status": join(folder, "status"),
    "Dir::Cache": folder,
    "APT::Sandbox::User": "root",
  }).flatMap(([name, value]) => ["-o", `${name}=${value}`]);
  for (const words of [["update"], ["download", ...PACKAGES]])
    run("apt-get", ["-q", ...options, ...words], { cwd: folder });
  return readdirSync(folder).flatMap((name) => (name.endsWith(".deb") ? join(folder, name) : []));
}

once("wine", `${PACKAGES} in ${tools}`, (wine) => {
  const downloads = join(wine, "downloads");
  for (const file of downloadFromDebian13(downloads)) run("dpkg-deb", ["-x", file, wine]);
  rmSync(downloads, { recursive: true });
  const libraries = join(wine, "usr/lib/x86_64-linux-gnu");
  const loader = join(libraries, "ld-linux-x86-64.so.2");
  const programs = join(wine, "usr/lib/wine");
  // Wine needs the C library of Debian 13, which is newer than this machine's may be.
  const patch = [
    join(wine, "usr/bin/patchelf"),
    "--set-interpreter",
    loader,
    "--force-rpath",
    "--set-rpath",
    libraries,
  ];
  for (const name of ["wine64", "wineserver64"])
    run(loader, ["--library-path", libraries, ...patch, join(programs, name)]);
  rmSync(join(programs, "wineserver"), { force: true });
  symlinkSync("wineserver64", join(programs, "wineserver"));
  symlinkSync(".", join(wine, "usr/share/wine/wine"));
  // Wine loads a library from its own folder only if it has this mark, which Debian's install script would add.
  const zlib = readFileSync(join(wine, "usr/x86_64-w64-mingw32/lib/zlib1.dll"));
  zlib.write("Wine builtin DLL".padEnd(32, "\0"), 0x40, "latin1");
  writeFileSync(join(libraries, "wine/x86_64-windows/zlib1.dll"), zlib);
});

for (const [name, spec] of Object.entries({ node: "nodejs>=22.19,<23", powershell: "powershell>=7.5" })) {
  const create = ["create", "-y", "-q", "--platform", "win-64", "--override-channels", "-c", "conda-forge"];
  once(join("drive", name), spec, (folder) => run("micromamba", [...create, "-p", folder, spec]));
}

const FOR_WINDOWS = ["--os=win32", "--cpu=x64", "--ignore-scripts", "--no-bin-links", "--loglevel=error"];

for (const source of [".", "test/installs/pi"]) {
  once(join("drive/checkout", source), readFileSync(join(root, source, "package-lock.json"), "utf8"), (folder) => {
    for (const file of ["package.json", "package-lock.json"]) cpSync(join(root, source, file), join(folder, file));
    run("npm", ["ci", "--include=dev", ...FOR_WINDOWS], { cwd: folder });
    // This tells with-tools.mjs that the packages are in place, since Wine has no network.
    cpSync(join(folder, "package-lock.json"), join(folder, "node_modules", ".installed-lock"));
  });
}

const pinned = JSON.parse(readFileSync(join(root, "test/installs/agents/package.json"), "utf8")).dependencies;
const agents = ["@anthropic-ai/claude-code", "@openai/codex"].map((name) => `${name}@${pinned[name]}`);
once("drive/checkout/test/installs/agents", agents.join(), (folder) => {
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, "package.json"), "{}");
  run("npm", ["install", ...FOR_WINDOWS, ...agents], { cwd: folder });
});
