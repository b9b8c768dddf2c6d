#!/usr/bin/env node
// The command of the npm package. It starts the native binary from the package for this platform.
// `registry-preflight run` turns into a sandbox's launcher, so this file must pass everything through.
'use strict';

const { name } = require('../package.json');

const platformPackage = `${name}-${process.platform}-${process.arch}`;
const args = process.argv.slice(2);

function fail(message) {
  console.error(`registry-preflight: ${message}`);
  process.exit(2);
}

let binary;
try {
  binary = require.resolve(`${platformPackage}/bin/registry-preflight`);
} catch {
  fail(
    `the package ${platformPackage} is not installed. Check that your registry has it, and install ${name} ` +
      'again without --omit=optional. There are packages for Linux and macOS, on x64 and arm64.',
  );
}

// Node 22.15 and later can replace this process, so that nothing stands between the caller and the binary.
process.execve?.(binary, [binary, ...args], process.env);

// Older versions have to wait for a child. A terminal sends Ctrl-C and Ctrl-\ to that child by itself.
const sentByTerminal = require('node:tty').isatty(0) ? ['SIGINT', 'SIGQUIT'] : [];
for (const signal of ['SIGINT', 'SIGQUIT', 'SIGTERM', 'SIGHUP', 'SIGUSR1', 'SIGUSR2']) {
  process.on(signal, () => sentByTerminal.includes(signal) || child.kill(signal));
}
const child = require('node:child_process').spawn(binary, args, { stdio: 'inherit' });
child.on('error', (error) => fail(`cannot start ${binary}: ${error.code}`));
child.on('exit', (status, signal) => {
  if (signal) {
    process.removeAllListeners(signal);
    process.kill(process.pid, signal);
  }
  // Node ignores some signals, such as SIGPIPE. For those, report the status that a shell would.
  process.exit(status ?? 128 + require('node:os').constants.signals[signal]);
});
