// The common Thumb instructions on plain memory, with rp2040js's cycle counts but several times
// its speed. Anything else (peripherals, exceptions, rare forms) is left to rp2040js's own core.

// ROM, flash and SRAM lie 2 MB apart in one buffer, so that an address needs a single test.
const memory = new ArrayBuffer(8 << 20);
const bytes = new Uint8Array(memory);
const halves = new Uint16Array(memory);
const words = new Int32Array(memory);
const registers = new Int32Array(16);
const NOT_MEMORY = 0xcfe00000 | 0;
const SRAM_START = 0x20000000;
const SRAM_BYTES = 264 * 1024;

export const rom = bytes.subarray(0, 16 * 1024);
export const flash = bytes.subarray(2 << 20, 4 << 20);
const sram = bytes.subarray(4 << 20, (4 << 20) + SRAM_BYTES);

const place = (address) => ((address >>> 7) & 0x600000) | (address & 0x1fffff);
const outsideSram = (address) => (address - SRAM_START) >>> 0 >= SRAM_BYTES;
const view = (part) => new DataView(memory, part.byteOffset, part.length);

// Loads and stores: first those with a register offset, in the order of their opcodes.
const [STR, STRH, STRB, LDRSB, LDR, LDRH, LDRB, LDRSH] = [0, 1, 2, 3, 4, 5, 6, 7];
const ALIGNMENT = Uint8Array.of(3, 1, 0, 0, 3, 1, 0, 1);
const LOW_BITS_SET = Uint8Array.from({ length: 256 }, (_, n) => n.toString(2).split('1').length - 1);

/** Moves a new chip's registers and memories into this module's. The flash keeps its content. */
export function shareMemory(chip) {
  sram.fill(0);
  registers.fill(0);
  chip.core.registers = new Uint32Array(registers.buffer);
  Object.assign(chip, {
    bootrom: new Uint32Array(memory, 0, rom.length / 4),
    flash,
    flashView: view(flash),
    sram,
    sramView: view(sram),
  });
}

/**
 * Runs until `budget` cycles have passed or an instruction needs rp2040js, and returns the cycles.
 * An unaligned access, which rp2040js would let through, is a hard fault as on silicon.
 */
export function runFast(core, budget) {
  if (core.N && core.Z) return 0;
  const r = registers;
  let pc = r[15] & ~1;
  // The last result stands for both N and Z.
  let nz = core.N ? -1 : core.Z ? 0 : 1;
  let carry = core.C ? 1 : 0;
  let overflow = core.V ? 1 : 0;
  let cycles = 0;

  run: while (cycles < budget && !(pc & NOT_MEMORY)) {
    const op = halves[place(pc) >> 1];
    let target = op & 7;
    // An instruction either finishes in the switch, or leaves it as a sum or as a transfer.
    let left = 0, right = 0, carryIn = 0, address = 0, transfer = -1;
    plain: {
      switch (op >> 11) {
        case 0: { // LSLS immediate
          const shift = (op >> 6) & 31, value = r[(op >> 3) & 7];
          if (shift) carry = (value >>> (32 - shift)) & 1;
          r[target] = nz = value << shift;
          break plain;
        }
        case 1: case 2: { // LSRS, ASRS immediate
          const shift = (op >> 6) & 31, value = r[(op >> 3) & 7];
          if (!shift) break run;
          carry = (value >> (shift - 1)) & 1;
          r[target] = nz = op & 0x1000 ? value >> shift : (value >>> shift) | 0;
          break plain;
        }
        case 3: // ADDS, SUBS with a register or three bits
          left = r[(op >> 3) & 7];
          right = op & 0x400 ? (op >> 6) & 7 : r[(op >> 6) & 7];
          if (op & 0x200) { right = ~right; carryIn = 1; }
          break;
        case 4: r[(op >> 8) & 7] = nz = op & 255; break plain; // MOVS
        case 5: target = -1; left = r[(op >> 8) & 7]; right = ~(op & 255); carryIn = 1; break; // CMP
        case 6: target = (op >> 8) & 7; left = r[target]; right = op & 255; break; // ADDS
        case 7: target = (op >> 8) & 7; left = r[target]; right = ~(op & 255); carryIn = 1; break;
        case 8: {
          if (op & 0x400) { // ADD, CMP, MOV, BX and BLX, on any register
            const source = (op >> 3) & 15, form = (op >> 8) & 3;
            target |= (op >> 4) & 8;
            if (source === 15) break run;
            if (form === 3 || (form === 2 && target === 15)) {
              const destination = r[source];
              if (destination < 0 || (form === 3 && op & 7)) break run;
              if (form === 3 && op & 0x80) r[14] = (pc + 2) | 1;
              pc = destination & ~1;
              cycles += 2;
              continue run;
            }
            if (target === 13 || target === 15) break run;
            if (form === 1) { left = r[target]; right = ~r[source]; carryIn = 1; target = -1; break; }
            r[target] = form ? r[source] : r[target] + r[source];
            break plain;
          }
          left = r[target];
          right = r[(op >> 3) & 7];
          switch ((op >> 6) & 15) {
            case 0: r[target] = nz = left & right; break plain;
            case 1: r[target] = nz = left ^ right; break plain;
            case 2: // LSLS
              if (right < 1 || right > 31) break run;
              carry = (left >>> (32 - right)) & 1;
              r[target] = nz = left << right;
              break plain;
            case 3: case 4: // LSRS, ASRS
              if (right < 1 || right > 31) break run;
              carry = (left >> (right - 1)) & 1;
              r[target] = nz = op & 0x100 ? left >> right : (left >>> right) | 0;
              break plain;
            case 5: carryIn = carry; break; // ADCS
            case 6: right = ~right; carryIn = carry; break; // SBCS
            case 7: break run;
            case 8: nz = left & right; break plain; // TST
            case 9: left = 0; right = ~right; carryIn = 1; break; // NEGS
            case 10: target = -1; right = ~right; carryIn = 1; break; // CMP
            case 11: target = -1; break; // CMN
            case 12: r[target] = nz = left | right; break plain;
            case 13: r[target] = nz = Math.imul(left, right); break plain;
            case 14: r[target] = nz = left & ~right; break plain;
            case 15: r[target] = nz = ~right; break plain;
          }
          break;
        }
        case 9: transfer = LDR; target = (op >> 8) & 7; address = ((pc + 4) & ~3) + ((op & 255) << 2); break;
        case 10: case 11: transfer = (op >> 9) & 7; address = (r[(op >> 3) & 7] + r[(op >> 6) & 7]) | 0; break;
        case 12: case 13: transfer = op & 0x800 ? LDR : STR; address = (r[(op >> 3) & 7] + ((op >> 4) & 124)) | 0; break;
        case 14: case 15: transfer = op & 0x800 ? LDRB : STRB; address = (r[(op >> 3) & 7] + ((op >> 6) & 31)) | 0; break;
        case 16: case 17: transfer = op & 0x800 ? LDRH : STRH; address = (r[(op >> 3) & 7] + ((op >> 5) & 62)) | 0; break;
        case 18: case 19: transfer = op & 0x800 ? LDR : STR; target = (op >> 8) & 7; address = (r[13] + ((op & 255) << 2)) | 0; break;
        case 20: r[(op >> 8) & 7] = ((pc + 4) & ~3) + ((op & 255) << 2); break plain; // ADR
        case 21: r[(op >> 8) & 7] = r[13] + ((op & 255) << 2); break plain;
        case 22: case 23: {
          const form = (op >> 8) & 15, count = LOW_BITS_SET[op & 255];
          if (form === 0) { // ADD, SUB SP
            r[13] += op & 0x80 ? -((op & 127) << 2) : (op & 127) << 2;
          } else if (form === 2) { // SXTH, SXTB, UXTH, UXTB
            const shift = op & 0x40 ? 24 : 16, value = r[(op >> 3) & 7] << shift;
            r[target] = op & 0x80 ? value >>> shift : value >> shift;
          } else if (form === 4 || form === 5) { // PUSH
            const top = r[13] - 4 * (count + (form & 1));
            if (outsideSram(top)) break run;
            let word = place(top) >> 2;
            for (let list = op & 255; list; list &= list - 1) words[word++] = r[31 - Math.clz32(list & -list)];
            if (form & 1) words[word] = r[14];
            r[13] = top;
            cycles += count;
          } else if (form === 12 || form === 13) { // POP
            let word = place(r[13]) >> 2;
            if (outsideSram(r[13]) || (form & 1 && words[word + count] < 0)) break run;
            for (let list = op & 255; list; list &= list - 1) r[31 - Math.clz32(list & -list)] = words[word++];
            r[13] += 4 * (count + (form & 1));
            cycles += count;
            if (form & 1) { pc = words[word] & ~1; cycles += 3; continue run; }
          } else break run;
          break plain;
        }
        case 24: case 25: { // STMIA, LDMIA
          const base = (op >> 8) & 7, start = r[base], count = LOW_BITS_SET[op & 255];
          if (start & 3 || (op & 0x800 ? start & NOT_MEMORY : outsideSram(start))) break run;
          let word = place(start) >> 2;
          for (let list = op & 255; list; list &= list - 1) {
            const register = 31 - Math.clz32(list & -list);
            if (op & 0x800) r[register] = words[word++];
            else words[word++] = r[register];
          }
          if (!(op & (1 << base))) r[base] = start + 4 * count;
          cycles += count;
          break plain;
        }
        case 26: case 27: { // B with a condition; an odd one is the even one's opposite
          let holds;
          switch ((op >> 9) & 7) {
            case 0: holds = nz === 0; break;
            case 1: holds = carry === 1; break;
            case 2: holds = nz < 0; break;
            case 3: holds = overflow === 1; break;
            case 4: holds = carry === 1 && nz !== 0; break;
            case 5: holds = nz >>> 31 === overflow; break;
            case 6: holds = nz >>> 31 === overflow && nz !== 0; break;
            default: break run;
          }
          if (holds === ((op & 0x100) !== 0)) break plain;
          pc = (pc + 4 + ((op << 24) >> 23)) | 0;
          cycles += 2;
          continue run;
        }
        case 28: pc = (pc + 4 + ((op << 21) >> 20)) | 0; cycles += 2; continue run; // B
        case 30: { // BL within 4 MB
          const second = halves[(place(pc) >> 1) + 1];
          if (second >> 11 !== 31) break run;
          r[14] = (pc + 4) | 1;
          pc = (pc + 4 + ((op << 21) >> 9) + ((second & 0x7ff) << 1)) | 0;
          cycles += 3;
          continue run;
        }
        default: break run;
      }

      if (transfer < 0) {
        nz = (left + right + carryIn) | 0;
        carry = ((left & right) | ((left | right) & ~nz)) >>> 31;
        overflow = ((left ^ nz) & (right ^ nz)) >>> 31;
        if (target >= 0) r[target] = nz;
        break plain;
      }
      if (address & ALIGNMENT[transfer]) { core.unaligned = true; break run; }
      if (transfer <= STRB ? outsideSram(address) : address & NOT_MEMORY) break run;
      const at = place(address);
      if (transfer === LDR) r[target] = words[at >> 2];
      else if (transfer === STR) words[at >> 2] = r[target];
      else if (transfer === LDRB) r[target] = bytes[at];
      else if (transfer === LDRH) r[target] = halves[at >> 1];
      else if (transfer === STRB) bytes[at] = r[target];
      else if (transfer === STRH) halves[at >> 1] = r[target];
      else if (transfer === LDRSB) r[target] = (bytes[at] << 24) >> 24;
      else if (transfer === LDRSH) r[target] = (halves[at >> 1] << 16) >> 16;
      cycles++;
    }
    pc = (pc + 2) | 0;
    cycles++;
  }

  r[15] = pc;
  core.N = nz < 0;
  core.Z = nz === 0;
  core.C = carry === 1;
  core.V = overflow === 1;
  return cycles;
}
