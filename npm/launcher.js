#!/usr/bin/env node
// Runs the binary that npm has installed for this system, as if it had been run itself.
const { spawn } = require("node:child_process");
const { constants } = require("node:os");
const { isatty } = require("node:tty");

const isWindows = process.platform === "win32";
const words = process.argv.slice(2);

function fail(message) {
  console.error(`mcp-tui: ${message}`);
  process.exit(1);
}

function findBinary() {
  const name = `mcp-tui-${process.platform}-${process.arch}`;
  try {
    return require.resolve(`${name}/bin/mcp-tui${isWindows ? ".exe" : ""}`);
  } catch {
    return fail(`the package ${name} is missing. Either optional packages were left out, or this system has none.`);
  }
}

function runAsChild(binary) {
  const child = spawn(binary, words, { stdio: "inherit" });
  child.on("error", (error) => fail(`cannot run ${binary}: ${error.message}`));
  // A terminal sends its Ctrl+C to both of us, and a second one would cut the ending short.
  const sharesTerminal = isWindows || [0, 1, 2].some(isatty);
  process.on("SIGINT", () => sharesTerminal || child.kill("SIGINT"));
  for (const signal of isWindows ? [] : ["SIGTERM", "SIGHUP", "SIGQUIT"]) {
    process.on(signal, () => child.kill(signal));
  }
  child.on("exit", (status, signal) => process.exit(status ?? 128 + constants.signals[signal]));
}

// From Node 22.15 on, the binary can take the place of this process.
if (process.execve && !isWindows) {
  const binary = findBinary();
  process.removeAllListeners("warning");
  process.execve(binary, [binary, ...words], process.env);
} else {
  runAsChild(findBinary());
}
