// Drives a real pi in RPC mode.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { callPrompt } from "./model.ts";
import { until } from "./wait.ts";

export class RpcPi {
  events = [];
  stderr = "";
  /** Returns the response to a dialog, or nothing to leave it open. */
  onDialog = (_request) => undefined;
  keepEvents = true;
  #pending = new Map();
  #sent = 0;

  constructor([command, ...args], options) {
    this.process = spawn(command, args, options);
    this.exited = once(this.process, "exit");
    this.process.stdin.on("error", () => {});
    this.process.stderr.on("data", (chunk) => {
      this.stderr += chunk;
    });
    let rest = "";
    this.process.stdout.setEncoding("utf8").on("data", (chunk) => {
      const lines = chunk.split("\n");
      lines[0] = rest + lines[0];
      rest = lines.pop();
      for (const line of lines) this.#receive(JSON.parse(line));
    });
    this.process.on("exit", () => {
      for (const resolve of this.#pending.values()) resolve({ success: false, error: `pi exited: ${this.stderr}` });
    });
  }

  #receive(event) {
    if (this.keepEvents || event.type.startsWith("extension_")) this.events.push(event);
    if (event.type === "response") {
      this.#pending.get(event.id)?.(event);
      this.#pending.delete(event.id);
    }
    const answer = ["select", "confirm", "input", "editor"].includes(event.method) && this.onDialog(event);
    if (answer) this.write({ type: "extension_ui_response", id: event.id, ...answer });
  }

  get alive() {
    return this.process.exitCode === null && this.process.signalCode === null;
  }

  write(record) {
    this.process.stdin.write(`${JSON.stringify(record)}\n`);
  }

  send(type, fields = {}) {
    if (!this.alive) return Promise.resolve({ success: false, error: `pi exited: ${this.stderr}` });
    const id = String(++this.#sent);
    this.write({ id, type, ...fields });
    return new Promise((resolve) => this.#pending.set(id, resolve));
  }

  async state() {
    const response = await this.send("get_state");
    if (!response.success) throw new Error(response.error);
    return response.data;
  }

  prompt(message, streamingBehavior) {
    return this.send("prompt", { message, streamingBehavior });
  }

  idle() {
    return until(async () => {
      const { isStreaming, isCompacting } = await this.state();
      return !isStreaming && !isCompacting;
    });
  }

  /** Has the model call a tool, and returns a function that waits for its result. */
  async startCall(tool, args) {
    await this.idle();
    const from = this.events.length;
    await this.prompt(callPrompt([tool, args]), "followUp");
    return async () => {
      const isEnd = (event) => event.type === "tool_execution_end" && event.toolName === tool;
      const { result, isError } = await until(() => this.events.slice(from).find(isEnd));
      return { text: result.content[0].text, isError };
    };
  }

  async call(tool, args) {
    const result = await (await this.startCall(tool, args))();
    await this.idle();
    return result;
  }

  /** Runs a slash command, and returns what it printed. */
  async command(text) {
    const from = this.notices.length;
    await this.prompt(text);
    return this.notices.slice(from).join("\n");
  }

  async probe(name) {
    return JSON.parse(/^\{.*\}$/m.exec(await this.command(`/probe-${name}`))[0]);
  }

  reload() {
    return this.prompt("/test-reload");
  }

  get notices() {
    return this.events.filter((event) => event.method === "notify").map((event) => event.message);
  }

  notice(pattern) {
    return until(() => this.notices.find((notice) => pattern.test(notice)));
  }

  get footer() {
    return this.events.findLast((event) => event.method === "setStatus")?.statusText;
  }

  get errors() {
    return this.events.filter((event) => event.type === "extension_error");
  }

  async kill(signal = "SIGKILL") {
    this.process.kill(signal);
    await this.exited;
  }

  async quit() {
    this.process.stdin.end();
    await this.exited;
  }
}
