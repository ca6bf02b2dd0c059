from typing import Any

import click

from lambnode.cli import options

_COUNT = click.IntRange(0, 100_000)


@click.command("simulate", context_settings={"show_default": True})
@click.argument("folder")
@click.option("--layout", default="ogw", help="A TOML file, or ogw, coupon, stringer or panel.")
@click.option(
    "--set",
    "shape",
    type=click.Choice(["sweep", "ogw-1", "ogw-2"]),
    default="sweep",
    help="A healthy sweep and a check set, or a set shaped like one of OGW's.",
)
@click.option("--format", "file_format", type=click.Choice(["ogw", "csv"]), default="ogw")
@click.option("--carrier-khz", type=click.FloatRange(5, 1000), help="[default: the layout's]")
@click.option("--range-c", type=(float, float), default=(20, 60), help="Of the sweep.")
@click.option("--train", type=_COUNT, default=21, help="Healthy measurements in train/.")
@click.option("--healthy", type=_COUNT, default=10, help="Healthy measurements in check/.")
@click.option("--damaged", type=_COUNT, default=10, help="Damaged measurements in check/.")
@click.option("--diameter-mm", type=click.FloatRange(0.1, 100), default=10, help="Of the damage.")
@click.option("--step-k", type=float, default=0.5, help="Between the temperatures of ogw-2.")
@click.option("--sample-rate-hz", type=options.POSITIVE, help="[default: 12.5 times the carrier]")
@click.option("--duration-us", type=options.POSITIVE, default=1310.8, help="Of each trace.")
@click.option("--seed", type=click.IntRange(0), default=0, help="Others than 0 draw other physics.")
def command(folder: str, layout: str, shape: str, seed: int, **given: Any) -> None:
    """Write simulated measurements and their layout.toml into a new FOLDER.

    OGW's own files have --sample-rate-hz 1e7.
    """
    import math

    from lambnode.parallel import with_progress
    from lambnode.records.guards import check_values
    from lambnode.simulation import Damage, campaigns, catalogue
    from lambnode.simulation.writing import write_sets

    plate, pairs = catalogue.structure(layout, seed, given["carrier_khz"])
    if shape == "sweep":
        coldest_c, warmest_c = sorted(given["range_c"])
        sets = {
            "train": campaigns.healthy_sweep(coldest_c, warmest_c, given["train"]),
            "check": campaigns.check_set(
                plate.layout,
                coldest_c,
                warmest_c,
                healthy=given["healthy"],
                damaged=given["damaged"],
                seed=seed,
                damage=Damage(0, 0, given["diameter_mm"]),
            ),
        }
    else:
        sets = catalogue.ogw_sets(plate.layout, int(shape[-1]), given["step_k"], seed)
    rate_hz = given["sample_rate_hz"] or 12.5e3 * plate.layout.carrier_khz
    samples = math.ceil(round(given["duration_us"] * rate_hz / 1e6, 6))
    check_values("Each measurement", (len(pairs), samples))
    measured = {
        name: with_progress(
            campaigns.record(
                plate, scenes, seed=seed, sample_rate_hz=rate_hz, samples=samples, pairs=pairs
            ),
            len(scenes),
            name,
        )
        for name, scenes in sets.items()
    }
    write_sets(folder, plate.layout, measured, given["file_format"])
    counts = ", ".join(f"{len(scenes)} in {name}/" for name, scenes in sets.items())
    click.echo(f"{folder}: simulated measurements of {len(pairs)} paths, {counts}; layout.toml.")
