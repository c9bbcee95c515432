#!/usr/bin/env node
// Starts the native program for this system, and gets out of its way.
"use strict";

const name = "codex-acp-remote";
const windows = process.platform === "win32";
const native = `${name}-${process.platform}-${process.arch}`;
const args = process.argv.slice(2);

function fail(message) {
  console.error(`${name}: ${message}`);
  process.exit(1);
}

let program;
try {
  program = require.resolve(`${native}/bin/${name}${windows ? ".exe" : ""}`);
} catch {
  fail(`the package ${native} is not installed. Install ${name} again with its optional dependencies, or build it from source.`);
}

// Node 22.15 and later can become the program, which then has our process id and none of our memory.
if (process.execve && !windows) process.execve(program, [program, ...args], process.env);

// A terminal sends its keys' signals to the program too, and a second Ctrl-C would end it.
const fromKeys = windows || [0, 1, 2].some(require("node:tty").isatty) ? ["SIGINT", "SIGQUIT"] : [];
for (const signal of ["SIGINT", "SIGQUIT", "SIGTERM", "SIGHUP"]) {
  process.on(signal, () => fromKeys.includes(signal) || child.kill(signal));
}

const child = require("node:child_process").spawn(program, args, { stdio: "inherit" });
child.on("error", (error) => fail(error.message));
child.on("exit", (code, signal) => {
  process.exitCode = code ?? 128 + require("node:os").constants.signals[signal];
  if (signal) {
    process.removeAllListeners(signal);
    process.kill(process.pid, signal);
  }
});
