import assert from "node:assert/strict";
import { test } from "node:test";
import { isDirectlyIn, nativePath } from "../../lib/store/platform/files.ts";
import { machineName, psArguments } from "../../lib/store/platform/processes.ts";
import { findProgram, hookCommand } from "../../lib/store/platform/programs.ts";

test("a program is never taken from the current folder", () => {
  const everywhere = () => true;
  assert.equal(findProgram("git", { PATH: ".;bin;;C:\\Git\\cmd" }, "win32", everywhere), "C:\\Git\\cmd\\git.exe");
  assert.equal(findProgram("ps", { PATH: ":.:node_modules/.bin:/bin" }, "linux", everywhere), "/bin/ps");
  assert.equal(findProgram("lsof", { PATH: "." }, "win32", everywhere), undefined);
});

test("on Windows, a command that npm has installed is found", () => {
  const isScript = (path) => path.endsWith(".cmd");
  assert.equal(findProgram("codex", { PATH: "C:\\My npm" }, "win32", isScript), "C:\\My npm\\codex.cmd");
});

test("on Windows, a hook's command line suits both PowerShell and cmd, and names no program of the project", () => {
  assert.equal(hookCommand("C:\\me\\pi-inbox.cmd", "win32"), "C:\\me\\pi-inbox.cmd");
  assert.match(
    hookCommand("C:\\a b\\pi-inbox.cmd", "win32"),
    /^\w:\\\S+\\cmd\.exe \/d \/c call "C:\\a b\\pi-inbox\.cmd"$/,
  );
});

test("a path as Git Bash spells it is understood on Windows, and left alone elsewhere", () => {
  const paths = ["/c/work/shop", "/d", "/code/shop", "../shop"];
  assert.deepEqual(
    paths.map((path) => nativePath(path, "win32")),
    ["C:/work/shop", "D:/", "/code/shop", "../shop"],
  );
  assert.deepEqual(
    paths.map((path) => nativePath(path, "linux")),
    paths,
  );
});

test("a Mac is the same machine on any network", () => {
  const names = ["darwin", "linux"].flatMap((platform) =>
    ["home", "office"].map((host) => machineName(platform, host, () => "UUID")),
  );
  assert.deepEqual(names, ["UUID", "UUID", "home", "office"]);
});

test("one ps serves many processes, with an option for each column", () => {
  assert.equal(psArguments([1, 2]).join(" "), "-o pid= -o stat= -o lstart= -p 1,2");
});

test("a watcher's path is matched with either kind of slash", () => {
  const paths = ["C:/p/inbox/a.md", "C:\\p\\inbox\\a.md", "C:/p/inbox", "C:/p/inbox/.read/a.md"];
  assert.deepEqual(
    paths.map((path) => isDirectlyIn("C:\\p\\inbox", path, "win32")),
    [true, true, false, false],
  );
});
