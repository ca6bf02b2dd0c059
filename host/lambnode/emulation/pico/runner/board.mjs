// A Pico: the chip and what is wired to it. The flash outlives the chip, which a reset replaces.
import { runFast, shareMemory } from './fast_core.mjs';
import { Flash } from './flash.mjs';
import { FrontEnd } from './front_end.mjs';
import { ask, library, settings } from './host.mjs';
import { attachDs18b20, attachTmp117 } from './thermometers.mjs';
import { Uart } from './uart.mjs';
import { UsbSerial } from './usb_serial.mjs';

const FLASH_START = 0x10000000;
const WATCHDOG = 0x40058;
const TIMED_OUT = 1;
const SILENT = { debug() {}, info() {}, warn() {}, error() {} };

// rp2040js warns of every register that it lacks, such as the second core's mailbox.
console.warn = SILENT.warn;

export class Board {
  flash = new Flash(settings.romFile, settings.flashFile);
  frontEnd = new FrontEnd(settings.wiring);
  counts = { awake_cycles: 0, boots: 0, power_cuts: 0, watchdog_timeouts: 0, hard_faults: 0 };
  earlierBootsNs = 0;

  /** `watchdog` is the one that caused this reset; its reason and scratch words survive. */
  boot(watchdog) {
    this.earlierBootsNs += this.chip?.clock.nanos ?? 0;
    this.counts.boots++;
    this.pendingReset = null;
    this.halted = false;
    const chip = (this.chip = new library.RP2040());
    chip.logger = SILENT;
    shareMemory(chip);
    chip.core.reset();
    chip.core.PC = FLASH_START;
    chip.core.unaligned = false;

    const own = chip.peripherals[WATCHDOG];
    if (watchdog) Object.assign(own, { reason: watchdog.reason, scratchData: watchdog.scratchData });
    // machine.reset() is a watchdog reset too, but with a word in the fourth scratch register cleared.
    own.onWatchdogTrigger = () => {
      this.counts.watchdog_timeouts += own.reason === TIMED_OUT && own.scratchData[4] !== 0;
      own.alarm.enable = false;
      this.pendingReset = () => this.boot(own);
    };
    chip.onBreak = (number) => {
      if (!this.flash.serve(number, chip, () => this.cutPower())) this.halt('a breakpoint');
    };

    this.serial = new UsbSerial(chip, settings.usbFd);
    this.uarts = chip.uart.map((uart, n) => new Uart(chip, uart, n ? null : settings.uartFd));
    this.frontEnd.attach(chip);
    if (settings.wiring) {
      const measure = () => {
        this.frontEnd.forgetAnswer();
        return ask({ about: 'temperature' });
      };
      attachTmp117(chip, settings.wiring.sda_pin, measure);
      attachDs18b20(chip, settings.wiring.onewire_pin, measure);
    }
  }

  cutPower() {
    this.counts.power_cuts++;
    this.pendingReset = () => this.boot();
  }

  /** As on silicon, only the watchdog or the power ends this. */
  halt(cause) {
    console.error(`The emulated Pico has a hard fault: ${cause} at 0x${this.chip.core.PC.toString(16)}`);
    this.counts.hard_faults++;
    this.halted = true;
  }

  /** Lets `nanos` of emulated time pass, and returns how many of them the processor slept. */
  advance(nanos) {
    const { chip, counts } = this;
    const { core, clock } = chip;
    const endNs = clock.nanos + nanos;
    let sleptNs = 0;
    while (clock.nanos < endNs && !this.pendingReset) {
      const freeNs = Math.min(endNs, clock.nextAlarm?.nanos ?? endNs) - clock.nanos;
      if (core.waiting || this.halted) {
        clock.tick(freeNs);
        sleptNs += freeNs;
        continue;
      }
      const cycleNs = 1e9 / chip.clkSys;
      const budget = Math.max(1, Math.ceil(freeNs / cycleNs)) | 0;
      let cycles = settings.fastCore && !core.interruptsUpdated ? runFast(core, budget) : 0;
      if (core.unaligned) this.halt('an unaligned access');
      else if (cycles === 0) cycles = core.executeInstruction();
      counts.awake_cycles += cycles;
      clock.tick(cycles * cycleNs);
    }
    if (this.pendingReset) {
      this.serial.flush();
      this.pendingReset();
    }
    return sleptNs;
  }

  status() {
    return {
      ...this.counts,
      time_us: (this.earlierBootsNs + this.chip.clock.nanos) / 1000,
      flash_writes: this.flash.writes,
      flash_erases: this.flash.erases,
      bursts: this.frontEnd.bursts,
      shortest_burst_gap_us: this.frontEnd.shortestGapNs / 1000,
      high_pins: this.frontEnd.level(0, 30),
    };
  }
}
