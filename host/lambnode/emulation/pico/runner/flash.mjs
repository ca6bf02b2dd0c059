// The flash chip. rp2040js cannot write it, so the boot ROM's flash routines are served here.
import fs from 'node:fs';
import { flash, rom } from './fast_core.mjs';
import { randomWords } from './random.mjs';

// Typical times of the Pico's W25Q16.
const ERASE_NS_PER_BYTE = 45e6 / 4096;
const PROGRAM_NS_PER_BYTE = 0.4e6 / 256;

// Each routine's first instruction becomes a breakpoint with one of these numbers.
const [ERASE, PROGRAM, IGNORED] = [0xe1, 0xe2, 0xe3];
const ROUTINES = { RE: ERASE, RP: PROGRAM, IF: IGNORED, EX: IGNORED, FC: IGNORED, CX: IGNORED };
const FUNCTION_TABLE = 0x14;
const [BKPT, BX_LR] = [0xbe00, 0x4770];

export class Flash {
  writes = 0;
  erases = 0;
  cut = null;

  constructor(romFile, flashFile) {
    rom.set(fs.readFileSync(romFile));
    this.file = fs.openSync(flashFile, 'r+');
    fs.readSync(this.file, flash);
    const code = Buffer.from(rom.buffer, 0, rom.length);
    for (let entry = code.readUInt16LE(FUNCTION_TABLE); code[entry]; entry += 4) {
      const number = ROUTINES[code.latin1Slice(entry, entry + 2)];
      const address = code.readUInt16LE(entry + 2) & ~1;
      if (number) {
        code.writeUInt16LE(BKPT | number, address);
        code.writeUInt16LE(BX_LR, address + 2);
      }
    }
  }

  /** The power will fail inside the `count`-th erase or program from now; 0 calls that off. */
  cutPowerInWrite(count, seed) {
    this.cut = count ? { write: this.writes + count, random: randomWords(seed) } : null;
  }

  /** Returns false for a breakpoint that is not one of the routines. */
  serve(number, chip, onPowerCut) {
    if (number !== ERASE && number !== PROGRAM) return number === IGNORED;
    const [offset, second, third] = chip.core.registers;
    const erasing = number === ERASE;
    const length = erasing ? second : third;
    this.writes++;
    this.erases += erasing;
    const random = this.cut?.write === this.writes ? this.cut.random : null;
    const reached = random ? random() % length : length;
    for (let n = 0; n < length; n++) {
      // A cut leaves the start done, then bytes with only some bits changed, then the old content.
      const changing = n < reached ? 0xff : n < reached + 32 ? random() : 0;
      if (erasing) flash[offset + n] |= changing;
      else flash[offset + n] &= chip.readUint8(second + n) | ~changing;
    }
    fs.writeSync(this.file, flash, offset, length, offset);
    if (random) onPowerCut();
    else chip.clock.tick(length * (erasing ? ERASE_NS_PER_BYTE : PROGRAM_NS_PER_BYTE));
    return true;
  }
}
