"""The default method's states on the project's simulator, over carriers and layouts.

PYTHONPATH=tests python benchmarks/studies/detection_simulated.py [--first SEED] [PART...]
"""

import json
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from dataclasses import replace
from itertools import product
from pathlib import Path

import click
import numpy as np
from verdict_tables import STATE_TITLES, print_head, print_row, print_wrong, state_cells, summed

from lambnode.errors import InputError
from lambnode.inspection import Judge
from lambnode.records import read_measurements
from lambnode.simulation import Condition, Damage, Plate, Sun
from lambnode.simulation.campaigns import check_set, healthy_sweep, record
from lambnode.training import train
from support.measured_sets import FAULTS, is_wrong, with_fault
from support.plates import LAYOUTS, numbered

CARRIERS_KHZ = (30, 40, 60, 80, 100, 120, 150, 200, 250, 300)
BY_PATHS = {
    1: numbered([(110, 140), (290, 165)], (400, 300)),
    2: numbered([(80, 90), (310, 70), (250, 240)], (400, 300)),
    3: numbered([(70, 60), (335, 80), (190, 245)], (400, 300)),
    6: LAYOUTS["corners"],
    15: numbered([(60, 50), (255, 40), (440, 70), (450, 340), (240, 360), (50, 320)], (500, 400)),
    28: LAYOUTS["irregular"],
    66: LAYOUTS["ogw"],
}
SAMPLES_A_PERIOD = 12.5
# Training keeps 128 periods, so more would only cost time.
MOST_SAMPLES = 1675


def disturbances(layout, rng):
    def gradient(rise_k):
        angle = rng.uniform(0, 2 * np.pi)
        return Condition(gradient_k=(rise_k * np.cos(angle), rise_k * np.sin(angle)))

    def sun(rise_k):
        return Condition(sun=Sun(*(rng.uniform(0.2, 0.8, 2) * layout.plate_mm), rise_k))

    return {
        **{f"gradient {rise_k} K": gradient(rise_k) for rise_k in (3, 6, 10)},
        # Across two rows of transducers, a gradient spares most paths, as a scatterer does.
        **{f"gradient {rise_k} K along y": Condition(gradient_k=(0, rise_k)) for rise_k in (6, 10)},
        **{f"sun {rise_k} K": sun(rise_k) for rise_k in (4, 8)},
        **{f"moisture {lost} %": Condition(moisture_percent=lost) for lost in (0.7, 1.5)},
        **{f"load {gained} %": Condition(load_percent=gained) for gained in (0.1, 0.3)},
    }


def on_a_path(scene, layout, pairs, rng):
    start_mm, end_mm = layout.ends_mm(pairs)[rng.integers(len(pairs))]
    place_mm = start_mm + rng.uniform(0.2, 0.8) * (end_mm - start_mm)
    return replace(scene, damages=(Damage(*place_mm),))


def plate_records(paths, carrier_khz, seed):
    """A layout, its training records, and its check records with their truths."""
    layout = replace(BY_PATHS[paths], carrier_khz=carrier_khz)
    plate, pairs = Plate.for_layout(layout, seed), layout.pairs[:paths]
    rate_hz, rng = 1e3 * SAMPLES_A_PERIOD * carrier_khz, np.random.default_rng(seed)
    samples = min(int(1310.8e-6 * rate_hz) + 1, MOST_SAMPLES)

    def measured(scenes):
        return list(
            record(plate, scenes, seed=seed, sample_rate_hz=rate_hz, samples=samples, pairs=pairs)
        )

    def under(scene, name, condition):
        condition = replace(condition, warming=scene.condition.warming)
        return replace(scene, name=f"{scene.name}, {name}", condition=condition)

    scenes = check_set(layout, healthy=6, damaged=10, seed=seed)
    if paths < 3:
        scenes[6:] = [on_a_path(scene, layout, pairs, rng) for scene in scenes[6:]]
    check = {}
    for truth, disturbed, calm in (
        ("healthy", "disturbed", scenes[:6]),
        ("damaged", "damaged, disturbed", scenes[6:]),
    ):
        check[truth] = measured(calm)
        check[disturbed] = measured(
            [
                under(calm[number % len(calm)], name, condition)
                for number, (name, condition) in enumerate(disturbances(layout, rng).items())
            ]
        )
        faulty = check[f"{truth}, recorder's fault"] = measured(
            [under(calm[0], f"{cycles} cycles", Condition(cycles=cycles)) for cycles in (4, 6)]
        )
        for number, fault in enumerate(FAULTS):
            # Two paths cannot swap a transducer's wires among themselves.
            if not fault.startswith("a burst") and (fault != "swapped wires" or paths > 2):
                each = check[truth][number % len(calm)]
                each = replace(each, name=f"{each.name}, {fault}")
                faulty.append(with_fault(each, layout, fault, seed))
    return layout, measured(healthy_sweep()), check


def plate_states(paths, carrier_khz, seed):
    layout, training, check = plate_records(paths, carrier_khz, seed)
    judge, tally = Judge(train(training, layout, jobs=1, locate=False)), defaultdict(Counter)
    for truth, measurements in check.items():
        for verdict in map(judge, measurements):
            tally[truth][verdict["state"]] += 1
            if is_wrong(truth, verdict["state"]):
                print_wrong(f"{paths} paths, {carrier_khz} kHz, seed {seed}", truth, verdict)
    return tally


def print_groups(title, groups):
    """Each cell counts healthy / damaged / any other state."""
    truths = list(next(iter(groups.values()))[0])
    print_head(title, *truths)
    for key, tallies in groups.items():
        cells = [summed(tallies, truth) for truth in truths]
        plain = [(counts["healthy"], counts["damaged"], counts.total()) for counts in cells]
        print_row(key, *(f"{good} / {bad} / {count - good - bad}" for good, bad, count in plain))


def grid(first):
    """Each pair of a layout and a carrier has its own seed, and so its own physics."""
    by_paths, by_carrier = defaultdict(list), defaultdict(list)
    for seed, (paths, carrier_khz) in enumerate(product(BY_PATHS, CARRIERS_KHZ), first):
        try:
            tally = plate_states(paths, carrier_khz, seed)
        except InputError as error:
            click.echo(f"Refused: {paths} paths, {carrier_khz} kHz, seed {seed}: {error}")
            continue
        by_paths[paths].append(tally)
        if paths > 2:
            by_carrier[carrier_khz].append(tally)
    print_groups("Paths", by_paths)
    print_groups("kHz, 3 paths or more", by_carrier)
    tallies = [tally for group in by_paths.values() for tally in group]
    print_head("Truth", "Records", *STATE_TITLES)
    for truth in tallies[0]:
        print_row(truth, *state_cells(summed(tallies, truth)))


def readme_states(carrier_khz, seed):
    """By the README's own commands."""
    commands = (
        f"simulate plate --carrier-khz {carrier_khz} --seed {seed}",
        "train-and-export plate/train --layout plate/layout.toml --out model --jobs 1",
        "inspect model plate/check --json --jobs 1",
    )
    program, tally = Path(sys.executable).with_name("lambnode"), defaultdict(Counter)
    with tempfile.TemporaryDirectory() as scratch:
        for command in commands:
            printed = subprocess.check_output([program, *command.split()], cwd=scratch)
        labels = {m.name: m.label for m in read_measurements([Path(scratch) / "plate" / "check"])}
    for verdict in map(json.loads, printed.splitlines()):
        truth = "damaged" if labels[verdict["measurement"]].damaged else "healthy"
        tally[truth][verdict["state"]] += 1
    return tally


def readme(first):
    """Seed 0 is the README's own plate."""
    print_groups(
        "kHz, seed",
        {
            f"{carrier_khz}, {seed}": [readme_states(carrier_khz, seed)]
            for number, carrier_khz in enumerate((100, 110, 120))
            for seed in (0, first + 100 + number)
        },
    )


PARTS = {"grid": grid, "readme": readme}


@click.command(help=__doc__)
@click.argument("parts", nargs=-1, type=click.Choice(list(PARTS)))
@click.option("--first", default=12000, help="The first plate's seed.")
def main(parts, first):
    for part in parts or PARTS:
        PARTS[part](first)


if __name__ == "__main__":
    main()
