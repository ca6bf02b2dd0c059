"""Position errors of the residual method, through train and inspect. All data are simulated.

python benchmarks/studies/location.py [--plates N] [--blind FOLDER] [CASE...]
"""

from dataclasses import dataclass, field, replace

import click
import numpy as np

from lambnode.evaluation import Evaluation, Outcome
from lambnode.inspection import Judge, sharpened
from lambnode.layout import Layout, ogw_layout
from lambnode.records import read_measurements
from lambnode.simulation import Condition, Damage, Plate
from lambnode.simulation.campaigns import check_set, healthy_sweep, record
from lambnode.training import train

IRREGULAR_MM = [
    (45, 60), (260, 35), (520, 70), (660, 190), (600, 360), (340, 330), (90, 350), (190, 200),
]  # fmt: skip
CORNERS_MM = [(60, 60), (340, 70), (330, 240), (70, 235)]


def numbered(places_mm, plate_mm):
    return Layout({f"T{n}": place for n, place in enumerate(places_mm, 1)}, 40, plate_mm=plate_mm)


def beside_a_transducer(scene, layout, rng):
    if not scene.damages:
        return scene
    angle = rng.uniform(0, 2 * np.pi)
    place_mm = rng.choice(list(layout.transducers_mm.values()))
    damage = Damage(*(place_mm + 20 * np.array([np.cos(angle), np.sin(angle)])))
    return replace(scene, damages=(damage,))


def debonded(scene, layout, rng):
    name = str(rng.choice(list(layout.transducers_mm)))
    return replace(scene, condition=Condition(debonded={name: 0.4}))


def gradient(scene, layout, rng):
    angle = rng.uniform(0, 2 * np.pi)
    return replace(scene, condition=Condition(gradient_k=(np.cos(angle), np.sin(angle))))


@dataclass(frozen=True)
class Case:
    layout: Layout = field(default_factory=ogw_layout)
    temperatures: int = 21
    strength: float = 1
    change: object = None


CASES = {
    "plain": Case(),
    "strong": Case(strength=10),
    "beside": Case(change=beside_a_transducer),
    "debonded": Case(change=debonded),
    "gradient": Case(change=gradient),
    "five-temperatures": Case(temperatures=5),
    "irregular": Case(numbered(IRREGULAR_MM, (700, 400))),
    "four-transducers": Case(numbered(CORNERS_MM, (400, 300))),
    "80-khz": Case(ogw_layout(80)),
}


def outcomes_of(model, measurements):
    """The host's sharpening is slow, so every third damage gets it."""
    judge, outcomes = Judge(model), []
    for number, measurement in enumerate(measurements):
        verdict = judge(measurement)
        if number % 3 == 0:
            verdict = sharpened(model, measurement, verdict)
        outcomes.append(Outcome(measurement.label, verdict))
    return outcomes


def print_row(name, outcomes):
    evaluation = Evaluation("residual", outcomes)
    damaged = [each for each in outcomes if each.label.damaged]
    healthy = [each for each in outcomes if not each.label.damaged]
    node = evaluation.errors()
    cells = [
        name,
        f"{sum(each.state == 'damaged' for each in damaged)} of {len(damaged)}",
        f"{sum(each.state == 'healthy' for each in healthy)} of {len(healthy)}",
        node["mean"].text(".1f"),
        f"{node['p90'].value:.0f}",
        *(f"{evaluation.errors(kind)['mean'].value:.1f}" for kind in ("network_", "host_")),
        f"{np.median([each.verdict['radius_mm'] for each in damaged if each.error_mm()]):.0f}",
        f"{evaluation.within_radius.value:.0%}",
    ]
    click.echo("| " + " | ".join(cells) + " |")


@click.command(help=__doc__)
@click.argument("names", nargs=-1, type=click.Choice(list(CASES)))
@click.option("--plates", default=5, help="Each has other physics.")
@click.option("--first", default=101, help="The first plate's seed.")
@click.option("--blind", help="A folder with train/ and check/ on the OGW layout.")
def main(names, plates, first, blind):
    click.echo("| Case | Found | Healthy | Node | 90 % | Network | Host | Radius | Within |")
    if blind:
        model = train([f"{blind}/train"], ogw_layout())
        print_row("blind", outcomes_of(model, read_measurements([f"{blind}/check"])))
    models = {}
    for name in names or CASES:
        case, outcomes = CASES[name], []
        for seed in range(first, first + plates):
            plate, rng = Plate.for_layout(case.layout, seed), np.random.default_rng(seed)
            key = (repr(case.layout), case.temperatures, seed)
            if key not in models:
                sweep = record(plate, healthy_sweep(count=case.temperatures), seed=seed)
                models[key] = train(list(sweep), case.layout)
            damage = Damage(0, 0, strength=case.strength)
            scenes = check_set(case.layout, healthy=8, damaged=24, seed=seed, damage=damage)
            if case.change:
                scenes = [case.change(scene, case.layout, rng) for scene in scenes]
            outcomes += outcomes_of(models[key], record(plate, scenes, seed=seed))
        print_row(name, outcomes)


if __name__ == "__main__":
    main()
