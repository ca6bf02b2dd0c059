// Gives a UART its FIFOs and its baud rate, and joins it to a pty's master. In rp2040js alone the
// transmit interrupt can never be cleared, which hangs MicroPython.
import fs from 'node:fs';
import { readReady } from './host.mjs';

const [DATA, FLAGS] = [0x00, 0x18];
const [BUSY, RX_EMPTY, TX_FULL, TX_EMPTY] = [0x08, 0x10, 0x20, 0x80];
const [RX_INTERRUPT, TX_INTERRUPT, TIMEOUT_INTERRUPT] = [0x10, 0x20, 0x40];
const FIFO_BYTES = 32;
const TRIGGER_BYTES = 4; // MicroPython's choice, an eighth of the FIFO

export class Uart {
  /** With a `master` of null, nothing is wired to it. */
  constructor(chip, uart, master) {
    Object.assign(this, { uart, master, coming: [], sent: [], listening: false });
    const sending = [], received = [];
    const byteNs = () => 10e9 / uart.baudRate;
    const raise = (interrupt) => {
      uart.interruptStatus |= interrupt;
      uart.checkInterrupts();
    };
    uart.checkInterrupts = () => chip.setInterrupt(uart.irq, !!(uart.interruptStatus & uart.interruptMask));

    const left = chip.clock.createAlarm(() => {
      const byte = sending.shift();
      if (master !== null) this.sent.push(byte);
      if (sending.length === TRIGGER_BYTES) raise(TX_INTERRUPT);
      if (sending.length) left.schedule(byteNs());
    });
    uart.onByte = (byte) => {
      if (sending.length < FIFO_BYTES && sending.push(byte) === 1) left.schedule(byteNs());
    };

    const silent = chip.clock.createAlarm(() => received.length && raise(TIMEOUT_INTERRUPT));
    const arrived = chip.clock.createAlarm(() => {
      const byte = this.coming.shift();
      if (received.length < FIFO_BYTES) received.push(byte);
      if (received.length >= TRIGGER_BYTES) raise(RX_INTERRUPT);
      silent.schedule(3.2 * byteNs());
      if (this.coming.length) arrived.schedule(byteNs());
    });
    this.receive = (bytes) => {
      if (!this.coming.length) arrived.schedule(byteNs());
      this.coming.push(...bytes);
    };

    const readOther = uart.readUint32.bind(uart);
    uart.readUint32 = (offset) => {
      if (offset === DATA) return received.shift() ?? 0;
      if (offset !== FLAGS) return readOther(offset);
      const transmitter = sending.length ? BUSY | (sending.length < FIFO_BYTES ? 0 : TX_FULL) : TX_EMPTY;
      return transmitter | (received.length ? 0 : RX_EMPTY);
    };
  }

  /** Moves what can be moved, and says whether there was anything. */
  exchange() {
    if (this.master === null || !this.uart.enabled) return false;
    const bytes = this.coming.length < 4096 ? readReady(this.master, 4096) : Buffer.alloc(0);
    // What came before the UART was on is lost, as on a wire.
    if (bytes?.length && this.listening) this.receive(bytes);
    this.listening = true;
    const sent = this.sent.splice(0);
    try {
      if (sent.length && bytes !== null) fs.writeSync(this.master, Uint8Array.from(sent));
    } catch {
      // So is what nobody reads: a UART does not wait.
    }
    return sent.length + (bytes?.length ?? 0) > 0;
  }
}
