// What the Python side gives the runner: settings, the library, commands and answers.
import fs from 'node:fs';

export const settings = JSON.parse(process.argv[2]);
export const library = await import(settings.rp2040js);

const buffer = Buffer.alloc(1 << 16);

/** Bytes from a non-blocking file; none if it is merely empty, null if its other end is closed. */
export function readReady(fd, limit = buffer.length) {
  // Most reads end in EAGAIN, and its stack trace would cost more than the read.
  Error.stackTraceLimit = 0;
  try {
    const count = fs.readSync(fd, buffer, 0, limit);
    return count ? Buffer.from(buffer.subarray(0, count)) : null;
  } catch (error) {
    return error.code === 'EAGAIN' ? Buffer.alloc(0) : null;
  } finally {
    Error.stackTraceLimit = 10;
  }
}

/** Answers each waiting command with what `obey` returns. Exits when the host has gone. */
export function serveCommands(obey) {
  const bytes = readReady(settings.commandFd);
  if (bytes === null) process.exit();
  // The host awaits each answer, so a read holds one short command at most.
  if (bytes.length) {
    fs.writeSync(settings.commandFd, JSON.stringify(obey(JSON.parse(bytes))) + '\n');
  }
}

/** Asks about the world outside the chip. Emulated time stands still meanwhile. */
export function ask(question) {
  fs.writeFileSync(settings.worldFd, JSON.stringify(question) + '\n');
  let line = '';
  while (!line.endsWith('\n')) {
    const count = fs.readSync(settings.worldFd, buffer);
    if (!count) process.exit();
    line += buffer.latin1Slice(0, count);
  }
  return JSON.parse(line);
}
