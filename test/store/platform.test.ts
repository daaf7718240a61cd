import assert from "node:assert/strict";
import { test } from "node:test";
import {
  findProgram,
  hookCommand,
  invocation,
  isDirectlyIn,
  machineName,
  psArguments,
} from "../../lib/store/platform.ts";

test("a program is never taken from the current folder", () => {
  const everywhere = () => true;
  assert.equal(findProgram("git", { PATH: ".;bin;;C:\\Git\\cmd" }, "win32", everywhere), "C:\\Git\\cmd\\git.exe");
  assert.equal(findProgram("ps", { PATH: ":.:node_modules/.bin:/bin" }, "linux", everywhere), "/bin/ps");
  assert.equal(findProgram("lsof", { PATH: "." }, "win32", everywhere), undefined);
});

test("on Windows, npm's scripts are found and started, and a hook has no exec", () => {
  const program = findProgram("claude.cmd", { PATH: "C:\\My npm" }, "win32", () => true);
  assert.deepEqual(invocation(program, ["a b"]), ['"C:\\My npm\\claude.cmd" "a b"', [], { shell: true }]);
  assert.deepEqual(
    ["C:\\me\\pi-inbox.cmd", "C:\\a b\\pi-inbox.cmd"].map((path) => hookCommand(path, "win32")),
    ["C:\\me\\pi-inbox.cmd", 'cmd /c "C:\\a b\\pi-inbox.cmd"'],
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
