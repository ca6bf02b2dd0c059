// rp2040js runs the PIO off the wall clock and ignores its dividers. Here a state machine and the
// DMA that feeds it run ahead of time instead, until it stalls: a plate's first echoes arrive
// before the burst is over, and the plate's model needs the whole burst.
const MOST_CYCLES = 1 << 18;

function runUntilStalled(pio, machine, feeder) {
  const outputs = [];
  while (outputs.length < MOST_CYCLES) {
    while (feeder?.active && !machine.txFIFO.full) feeder.transfer();
    const before = machine.cycles;
    machine.step();
    if (machine.waiting) break;
    for (let cycle = before; cycle < machine.cycles; cycle++) outputs.push(pio.pinValues);
  }
  feeder?.transferAlarm.cancel();
  return outputs;
}

/** Calls `onBurst(pio, machine, outputs)` when a machine that DMA feeds is enabled. */
export function runPioAhead(chip, onBurst) {
  for (const pio of chip.pio) {
    let running = false;
    pio.run = () => {
      running = true;
      for (const machine of pio.machines.filter(({ enabled }) => enabled)) {
        const feeder = chip.dma.channels.find((dma) => dma.active && dma.treq === machine.dreqTx);
        const outputs = runUntilStalled(pio, machine, feeder);
        if (feeder) onBurst(pio, machine, outputs);
      }
      running = false;
    };
    for (const machine of pio.machines) {
      const write = machine.writeFIFO.bind(machine);
      machine.writeFIFO = (word) => {
        write(word);
        if (machine.enabled && !running) runUntilStalled(pio, machine);
      };
    }
  }
}
