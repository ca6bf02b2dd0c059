// The RP2040's ADC as it has been measured: input noise, and four codes that are far too wide.
import { randomWords } from './random.mjs';

const CODES = 4096;
const CODES_PER_VOLT = CODES / 3.3;
const NOISE_CODES = 1.2;
const WIDE_CODE_EXCESS = 8.9; // at 512, 1536, 2560 and 3584 (erratum RP2040-E11)
const STEPS_PER_CODE = 16;

const transfer = new Uint16Array(CODES * STEPS_PER_CODE);
for (let code = 0, edge = 0; code < CODES; code++) {
  const width = code % 1024 === 512 ? 1 + WIDE_CODE_EXCESS : 1 - WIDE_CODE_EXCESS / 1023;
  transfer.fill(code, Math.round(edge * STEPS_PER_CODE), Math.round((edge += width) * STEPS_PER_CODE));
}

const random = randomWords(0);
const uniform = () => (random() + 0.5) / 2 ** 32;
const noise = Float32Array.from(
  { length: 1 << 16 },
  () => NOISE_CODES * Math.sqrt(-2 * Math.log(uniform())) * Math.cos(2 * Math.PI * uniform()),
);

export function convert(volts) {
  const step = ((volts * CODES_PER_VOLT + noise[random() >>> 16]) * STEPS_PER_CODE) | 0;
  return transfer[Math.max(0, Math.min(transfer.length - 1, step))];
}
