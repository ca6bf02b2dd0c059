// A TMP117 on I2C and a DS18B20 on one wire. `measure` gives degrees, or null for a loose probe.
import { library } from './host.mjs';

const TMP117_ADDRESS = 0x48;
const [RESULT, CONFIGURATION, DEVICE_ID] = [0, 1, 15];
const [ONE_SHOT, DATA_READY] = [0x0c00, 0x2000];

export function attachTmp117(chip, sdaPin, measure) {
  const bus = chip.i2c[(sdaPin >> 1) & 1];
  const registers = { [RESULT]: 0x8000, [CONFIGURATION]: 0x0220, [DEVICE_ID]: 0x0117 };
  let celsius = 0, pointer = 0, written = [], read = 0;
  const converted = chip.clock.createAlarm(() => {
    registers[RESULT] = Math.round(celsius * 128) & 0xffff;
    registers[CONFIGURATION] |= DATA_READY;
  });
  bus.onConnect = (address, mode) => {
    [written, read] = [[], 0];
    const loose = celsius === null && mode === library.I2CMode.Read;
    bus.completeConnect(address === TMP117_ADDRESS && !loose);
  };
  bus.onWriteByte = (value) => {
    written.push(value);
    pointer = written[0];
    if (written.length === 3 && pointer === CONFIGURATION) {
      registers[pointer] = (written[1] << 8) | value;
      if ((registers[pointer] & ONE_SHOT) === ONE_SHOT) {
        celsius = measure();
        converted.schedule(15.5e6 * [1, 8, 32, 64][(value >> 5) & 3]);
      }
    }
    bus.completeWrite(true);
  };
  bus.onReadByte = () => bus.completeRead(((registers[pointer] ?? 0) >> (read++ ? 0 : 8)) & 255);
}

const [SKIP_ROM, CONVERT, WRITE_SCRATCHPAD, READ_SCRATCHPAD] = [0xcc, 0x44, 0x4e, 0xbe];

const bitsOf = (bytes) => bytes.flatMap((byte) => [0, 1, 2, 3, 4, 5, 6, 7].map((n) => (byte >> n) & 1));
const crc8 = (bytes) => bitsOf(bytes).reduce((sum, bit) => (sum >> 1) ^ ((sum ^ bit) & 1 ? 0x8c : 0), 0);

export function attachDs18b20(chip, pinNumber, measure) {
  const { clock } = chip;
  const pin = chip.gpio[pinNumber];
  const scratchpad = [0x50, 0x05, 0x4b, 0x46, 0x7f, 0xff, 0x0c, 0x10];
  let celsius = 0, heard = [], bitCount = 0, toSend = [], fellNs = 0;
  const release = clock.createAlarm(() => pin.setInputValue(true));
  const holdLow = (us) => {
    pin.setInputValue(false);
    release.schedule(us * 1000);
  };
  const converted = clock.createAlarm(() => {
    const sixteenths = Math.round(celsius * 16);
    scratchpad.splice(0, 2, sixteenths & 255, (sixteenths >> 8) & 255);
    scratchpad[6] = 16 - (sixteenths & 15);
  });
  const obey = ([address, command, ...data]) => {
    if (address !== SKIP_ROM) return;
    if (command === WRITE_SCRATCHPAD && data.length === 3) scratchpad.splice(2, 3, ...data);
    if (command === CONVERT && !data.length) {
      celsius = measure();
      converted.schedule(750e6);
    }
    if (command === READ_SCRATCHPAD && !data.length && celsius !== null) {
      toSend = bitsOf([...scratchpad, crc8(scratchpad)]);
    }
  };
  pin.setInputValue(true);
  pin.addListener((level, before) => {
    const lowUs = (clock.nanos - fellNs) / 1000;
    if (level === library.GPIOPinState.Low) {
      fellNs = clock.nanos;
      if (toSend.shift() === 0) holdLow(30);
    } else if (before === library.GPIOPinState.Low && lowUs > 400) {
      [heard, bitCount, toSend] = [[], 0, []];
      holdLow(150);
    } else if (before === library.GPIOPinState.Low) {
      heard[bitCount >> 3] |= (lowUs < 30) << (bitCount & 7);
      if (++bitCount % 8 === 0) obey(heard);
    }
  });
}
