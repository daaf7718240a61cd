// This folder holds everything that differs between Linux, macOS and Windows. This file has the part that hooks and plugins
// need before any TypeScript is loaded, so it is plain JavaScript and imports nothing.

export const PLATFORM = process.platform;
export const IS_WINDOWS = PLATFORM === "win32";

/** Windows cannot move a folder while a file in it is open. */
export const OPEN_FILE_PINS_FOLDER = IS_WINDOWS;

/** The file name of the script by which other programs start `pi-inbox`. */
export const LAUNCHER = IS_WINDOWS ? "pi-inbox.cmd" : "pi-inbox";

/**
 * Windows has no sockets in its file system, so there a named pipe stands for this path. Other systems have no such pipe.
 * @param {string} path
 * @returns {string | undefined}
 */
export function pipeFor(path) {
  return IS_WINDOWS ? `\\\\?\\pipe\\${path}` : undefined;
}

/**
 * Returns the path of one of the programs that come with Windows. A bare name would be looked up in the project first.
 * @param {string} name
 * @returns {string}
 */
export function windowsProgram(name) {
  return `${process.env.SystemRoot ?? "C:\\Windows"}\\System32\\${name}`;
}

/** Returns Node's module for starting programs. That module is slow to load, and most commands start no program. */
export function childProcess() {
  return process.getBuiltinModule("node:child_process");
}

/**
 * Returns the arguments for `spawn` or `execFile` that start a program with these words, and open no console window.
 *
 * On Windows, npm installs each command as a `.cmd` script, and only `cmd.exe` can run one. That shell would obey an `&` or
 * a `%` in a word, so each word reaches it in quotes and through a variable, whose value it does not search for variables.
 * @template {object} Options
 * @param {string} program
 * @param {string[]} words
 * @param {Options & { env?: NodeJS.ProcessEnv }} options
 * @returns {[file: string, args: string[], options: Options]}
 */
export function invocation(program, words, options) {
  if (!/\.(cmd|bat)$/i.test(program)) return [program, words, { windowsHide: true, ...options }];
  const quoted = [program, ...words].map((word, index) => [`PI_INBOX_WORD_${index}`, quotedForCmd(word)]);
  // Without the last variable, the `node` in one of npm's scripts could be a file of the current folder.
  const env = {
    ...(options.env ?? process.env),
    ...Object.fromEntries(quoted),
    NoDefaultCurrentDirectoryInExePath: "1",
  };
  const line = `"${quoted.map(([name]) => `%${name}%`).join(" ")}"`;
  const all = { windowsHide: true, ...options, env, windowsVerbatimArguments: true };
  return [windowsProgram("cmd.exe"), ["/d", "/v:off", "/s", "/c", line], all];
}

/**
 * A line break would end the command, so it becomes a space. A backslash is doubled only where it precedes a quote.
 * @param {string} word
 */
function quotedForCmd(word) {
  const escaped = word.replace(/[\r\n]+/g, " ").replace(/\\+(?="|$)/g, "$&$&");
  return `"${escaped.replaceAll('"', '""')}"`;
}
