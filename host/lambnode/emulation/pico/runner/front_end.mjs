// The ladder, multiplexers and preamplifier: from the pins that the PIO drives to the ADC's input.
import { convert } from './converter.mjs';
import { ask, library } from './host.mjs';
import { runPioAhead } from './pio.mjs';

const SAMPLE_NS = 2000;
const FIRST_ADC_PIN = 26;
const BIAS_V = 1.65;
const UNWIRED_V = 0.5;

export class FrontEnd {
  bursts = 0;
  shortestGapNs = Infinity;

  /** `wiring` is null for a bare board. */
  constructor(wiring) {
    this.wiring = wiring;
  }

  attach(chip) {
    this.chip = chip;
    this.burstNs = -Infinity;
    this.conversionNs = 0;
    this.forgetAnswer();
    this.answer = [];
    const { adc, clock } = chip;
    const begin = adc.onADCRead;
    adc.onADCRead = (channel) => {
      this.conversionNs = clock.nanos;
      adc.channelValues[channel] = convert(this.volts(channel));
      begin(channel);
    };
    runPioAhead(chip, (...emitted) => this.burst(...emitted));
  }

  /** The plate may have changed, so an equal burst no longer has the same answer. */
  forgetAnswer() {
    this.question = '';
  }

  get selected() {
    return this.wiring !== null && this.level(this.wiring.enable_pin, 1) === 1;
  }

  level(firstPin, count) {
    let value = 0;
    for (let bit = 0; bit < count; bit++) {
      if (this.chip.gpio[firstPin + bit].value === library.GPIOPinState.High) value |= 1 << bit;
    }
    return value;
  }

  volts(channel) {
    const pin = FIRST_ADC_PIN + channel;
    if (pin !== this.wiring?.adc_pin && pin !== this.wiring?.loopback_pin) return UNWIRED_V;
    const sample = Math.floor(Math.round(this.conversionNs - this.burstNs) / SAMPLE_NS);
    return BIAS_V + (sample < this.answer.length ? this.answer[sample] : 0);
  }

  /** `outputs` holds the PIO's pins for each cycle of `machine`, from this instant on. */
  burst(pio, machine, outputs) {
    const { chip, wiring } = this;
    const now = chip.clock.nanos;
    this.bursts++;
    this.shortestGapNs = Math.min(this.shortestGapNs, now - this.burstNs);
    this.burstNs = now;
    if (!wiring) return;

    const driven = chip.gpio.slice(wiring.dac_pin, wiring.dac_pin + 8).reduce(
      (mask, pin, bit) => mask | ((pin.outputEnable && pin.functionSelect === 6 + pio.index) << bit), 0);
    const capture = chip.dma.channels.filter((channel) => channel.treq === chip.adc.dreq);
    const question = {
      about: 'burst',
      codes: outputs.map((pins) => (pins >> wiring.dac_pin) & driven),
      step_ns: ((machine.clockDivInt + machine.clockDivFrac / 256) * 1e9) / chip.clkSys,
      first_sample_ns: ((Math.round(this.conversionNs - now) % SAMPLE_NS) + SAMPLE_NS) % SAMPLE_NS,
      samples: Math.max(1, ...capture.map((channel) => channel.transCountReload)),
      loopback: FIRST_ADC_PIN + chip.adc.activeChannel === wiring.loopback_pin,
      path: this.selected ? [this.level(wiring.drive_mux_pin, 4), this.level(wiring.sense_mux_pin, 4)] : null,
    };
    const text = JSON.stringify(question);
    if (text !== this.question) this.answer = Float64Array.from(ask(question), (uv) => uv / 1e6);
    this.question = text;
    // The conversion that began at this very instant is the record's first.
    if (this.conversionNs === now) {
      const channel = chip.adc.activeChannel;
      chip.adc.channelValues[channel] = convert(this.volts(channel));
    }
  }
}
