// Runs one board until the host goes: computing as fast as it can, sleeping by the wall clock.
import { Board } from './board.mjs';
import { serveCommands, settings } from './host.mjs';

// The port is served after each slice. Short ones keep a conversation quick, long ones spare the PC.
const [TALKING_SLICE_NS, QUIET_SLICE_NS] = [0.5e6, 5e6];
const CONVERSATION_MS = 200;
// A busy processor is in no hurry for input, and each poll costs as much as 10,000 of its cycles.
const BUSY_POLL_MS = 2;

const board = new Board();
const never = new Int32Array(new SharedArrayBuffer(4));

function obey({ command, count, seed }) {
  if (command === 'power_cycle') board.boot();
  if (command === 'cut_power_in_write') board.flash.cutPowerInWrite(count, seed);
  return board.status();
}

board.boot();
for (let heardMs = 0, servedMs = 0, owedMs = 0, sleptNs = 0; ; ) {
  const nowMs = performance.now();
  const due = nowMs - servedMs > BUSY_POLL_MS;
  if (due) {
    serveCommands(obey);
    servedMs = nowMs;
  }
  if ((due || sleptNs) && board.serial.exchange() | board.uarts[0].exchange()) heardMs = nowMs;
  const talking = nowMs - heardMs < CONVERSATION_MS;
  const bursts = board.frontEnd.bursts;
  sleptNs = board.advance(talking ? TALKING_SLICE_NS : QUIET_SLICE_NS * settings.idleSpeed);
  // Nobody gains by waiting out a scan's ring-down times, so they pass at once.
  if (!board.frontEnd.selected && board.frontEnd.bursts === bursts) {
    owedMs += sleptNs / 1e6 / settings.idleSpeed;
  }
  if (owedMs >= 0.5) {
    const startMs = performance.now();
    Atomics.wait(never, 0, 0, owedMs);
    owedMs = Math.max(owedMs - (performance.now() - startMs), -5);
  }
}
