import json
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from lambnode.cli import options, output
from lambnode.cli.verdicts import describe, printable
from lambnode.errors import LambnodeError

if TYPE_CHECKING:
    from lambnode.compensation import Factors
    from lambnode.compensation.survey import Survey
    from lambnode.diagnosis.imaging import Field, Image
    from lambnode.measurement import Measurement
    from lambnode.records import Record

_METHODS = ("components", "factors", "select", "select-stretch", "select-common", "none")
_healthy = click.option(
    "--healthy", required=True, multiple=True, metavar="DATA", help="Healthy records; repeatable."
)
_factors = click.option("--factors", metavar="FILE", help="Factors from smaller specimens.")
_field = click.option(
    "--field",
    type=click.Choice(["product", "das", "rapid"]),
    help="The image that gives the position. [default: das on a clean residual, else product]",
)


def _structure(function: Callable[..., Any]) -> Callable[..., Any]:
    """The layout, and the fields of `survey.Settings`."""
    for option in (
        click.option("--max-length-mm", type=options.POSITIVE, help="Leave out longer paths."),
        click.option(
            "--max-stiffeners", type=click.IntRange(0), default=1, help="That a path may cross."
        ),
        click.option("--speed-m-s", type=options.POSITIVE, help="Group speed. [default: fitted]"),
        click.option(
            "--window-us", type=(float, float), help="For every path. [default: its first packet]"
        ),
        click.option(
            "--reference-c", type=float, help="Of the baseline. [default: the records' middle]"
        ),
        options.layout,
    ):
        function = option(function)
    return function


@click.group("compensation", context_settings={"show_default": True})
def command() -> None:
    """Temperature compensation, detection and imaging on the host."""


@command.command()
@options.data
@_structure
@click.option("--out", required=True, type=Path, metavar="FILE", help="The factor file to write.")
@click.option("--prior", metavar="FILE", help="The factors of the scales below this structure.")
@click.option("--name", help="Of this scale. [default: the file's]")
def fit(
    data: Sequence[str], out: Path, prior: str | None, name: str | None, **structure: Any
) -> None:
    """Fit amplitude and stretch factors to the healthy records in DATA."""
    from lambnode.compensation import save_factors
    from lambnode.compensation.fitting import fit_factors

    below = _load(prior)
    survey = _survey(data, **structure)
    factors = fit_factors(survey, below, name or out.stem)
    save_factors(factors, out)
    low_c, high_c = factors.range_c
    output.line(
        f"{out}: {len(survey.healthy)} healthy records, {len(survey.pairs)} eligible paths in "
        f"{len(set(survey.groups))} groups; {low_c:.1f} to {high_c:.1f} C; scales "
        f"{', '.join(scale.name for scale in factors.scales)}."
    )


@command.command()
@click.argument("file")
@click.option("--at-c", type=click.FloatRange(-80, 150), multiple=True, help="Repeatable.")
@options.as_json
def show(file: str, at_c: Sequence[float], as_json: bool) -> None:
    """Print a factor file's factors, with their 95 % credible intervals."""
    from lambnode.compensation import load_factors

    rows = load_factors(file).table(at_c)
    if as_json:
        return output.objects(rows)
    shown = ("amplitude", "stretch")
    output.table(
        ["stiffeners", "degrees", "C", *shown, "coupon's stretch"],
        (
            [row["stiffeners"], row["direction_deg"], f"{row['temperature_c']:.1f}"]
            + [f"{row[key]:.5f} +/- {row[f'{key}_half_width']:.5f}" for key in shown]
            + [f"{row['coupon_stretch']:.5f}"]
            for row in rows
        ),
    )


@command.command()
@options.data
@_healthy
@_structure
@_factors
@options.as_json
def compare(
    data: Sequence[str], healthy: Sequence[str], factors: str | None, as_json: bool, **given: Any
) -> None:
    """Compare Cases 1-4 and two rivals on the healthy records in DATA.

    The baseline and the rivals' library come from --healthy; so do the factors, without --factors.
    """
    from lambnode.compensation.comparison import CASES, compare_records

    prior = _load(factors)
    survey = _survey(healthy, **given)
    records = _records(data, survey.layout.carrier_khz)
    rows = compare_records(survey, (record.load() for record in records), prior)
    if as_json:
        return output.objects(rows)
    click.echo("Case 1's mean damage index, and how far each other case reduces it:")
    output.table(
        ["change", "records", *CASES],
        (
            ["all" if row["change_k"] is None else f"{row['change_k']:+.0f} K", row["measurements"]]
            + [f"{row['di_mean']['case_1']:.3g}"]
            + [f"{percent:.1f} %" for percent in row["reduction_percent"].values()]
            for row in rows
        ),
    )


@command.command()
@options.data
@_healthy
@_structure
@_factors
@click.option(
    "--method",
    type=click.Choice(_METHODS),
    help="components is the node's detector alone. The others add the paper's test to it. "
    "[default: components; with --learn, factors]",
)
@click.option(
    "--false-alarm-rate", type=click.FloatRange(1e-12, 0.5), default=1e-3, help="For each record."
)
@click.option(
    "--drift-margin",
    type=click.FloatRange(0, 2),
    default=5e-4,
    help="The rise of a path's damage index that is put down to drift between runs. "
    "The detector's margin scales with it.",
)
@click.option("--learn", metavar="FILE", help="Update the factors as it goes, and write them here.")
@_field
@options.as_json
def detect(
    data: Sequence[str], healthy: Sequence[str], learn: str | None, as_json: bool, **given: Any
) -> None:
    """Print a verdict for each measurement in DATA."""
    from lambnode.compensation import save_factors
    from lambnode.diagnosis.monitor import Monitor

    chosen = {
        key: given.pop(key) for key in ("method", "false_alarm_rate", "drift_margin", "field")
    }
    prior = _load(given.pop("factors"))
    monitor = Monitor(_survey(healthy, **given), factors=prior, learn=bool(learn), **chosen)
    for line in monitor.summary:
        click.echo(printable(line), err=True)
    if monitor.method == "components" and (given["window_us"] or given["reference_c"] is not None):
        click.echo("--window-us and --reference-c act on the verdict only with --method.", err=True)

    def judge(measurement: "Measurement") -> None:
        verdict = monitor.inspect(measurement)
        click.echo(json.dumps(verdict) if as_json else describe(verdict))

    all_read = _each(data, monitor.survey, judge)
    if learn and monitor.factors:
        save_factors(monitor.factors, learn)
    raise SystemExit(0 if all_read else 2)


@command.command()
@options.data
@_healthy
@_structure
@_factors
@_field
@click.option("--tapered", is_flag=True, help="Classic RAPID, which fades to its ellipse's rim.")
@click.option("--successive", is_flag=True, help="Subtract the image of the measurement before.")
@click.option("--pictures", type=Path, metavar="FOLDER", help="Write a PNG for each measurement.")
@options.as_json
def image(data: Sequence[str], healthy: Sequence[str], as_json: bool, **given: Any) -> None:
    """Place what has changed in each measurement in DATA. One healthy record is enough.

    There is no threshold: a healthy plate's image has a peak too.
    """
    from lambnode.diagnosis.locating import Locator
    from lambnode.records.names import file_stem

    field, successive, pictures = map(given.pop, ("field", "successive", "pictures"))
    prior, tapered = _load(given.pop("factors")), given.pop("tapered")
    locator = Locator(_survey(healthy, **given), prior, tapered)
    locator.require_layout()
    earlier = None

    def place(measurement: "Measurement") -> None:
        nonlocal earlier
        whole = locator.image(measurement)
        shown, earlier = whole - earlier if successive and earlier else whole, whole
        found = shown.estimate(field)
        if pictures:
            _draw(shown, field, locator.survey, pictures / f"{file_stem(measurement.name)}.png")
        if as_json:
            where = vars(found) if found else dict.fromkeys(("x_mm", "y_mm", "radius_mm", "peak"))
            output.objects(
                [{"measurement": measurement.name, **where, "field": field or shown.best}]
            )
        elif found:
            output.line(
                f"{measurement.name}: strongest change at ({found.x_mm:.0f}, {found.y_mm:.0f}) mm, "
                f"within {found.radius_mm:.0f} mm (no threshold)"
            )
        else:
            output.line(f"{measurement.name}: no change")

    raise SystemExit(0 if _each(data, locator.survey, place) else 2)


@command.command()
@click.option("--repeats", type=click.IntRange(3, 100), default=10, help="At each temperature.")
@click.option("--seed", type=click.IntRange(0), default=0, help="Of the specimens and the noise.")
@options.as_json
def paper(repeats: int, seed: int, as_json: bool) -> None:
    """Remake the second paper's Tables 2-4, 6 and 7 on simulated specimens."""
    from lambnode.compensation.paper.tables import paper_tables

    for table in paper_tables(repeats, seed):
        if as_json:
            output.objects([table._asdict()])
            continue
        click.echo(f"\nTable {table.number}: {table.title}. Simulated (published, measured).\n")
        rows = []
        for case, ours in table.simulated.items():
            theirs = [f" ({value:g})" for value in table.published.get(case, ())]
            cells = zip(ours, theirs or [""] * len(ours), strict=True)
            rows.append([case, *(f"{value:.1f}{beside}" for value, beside in cells)])
        output.table(["", *table.columns], rows)


def _load(file: str | None) -> "Factors | None":
    from lambnode.compensation import load_factors

    return load_factors(file) if file else None


def _records(data: Sequence[str], carrier_khz: float) -> Iterator["Record"]:
    from lambnode.parallel import with_progress
    from lambnode.records import find_records

    records = find_records(data, carrier_khz)
    return with_progress(records, len(records), "Reading")


def _survey(data: Sequence[str], layout: str, **settings: Any) -> "Survey":
    from lambnode.compensation.survey import Settings, Survey
    from lambnode.layout_file import load_layout

    plate = load_layout(layout)
    return Survey(plate, _records(data, plate.carrier_khz), Settings(**settings))


def _each(data: Sequence[str], survey: "Survey", action: Callable[["Measurement"], None]) -> bool:
    """A bad record is named, and the rest go on. Returns whether all were good."""
    from lambnode.records import find_records

    all_good = True
    for record in find_records(data, survey.layout.carrier_khz):
        try:
            action(record.load(survey.pairs))
        except LambnodeError as error:
            output.problem(error)
            all_good = False
    return all_good


def _draw(image: "Image", field: "Field | None", survey: "Survey", file: Path) -> None:
    from lambnode.atomic import write_whole
    from lambnode.location import imaging
    from lambnode.report import maps, style

    found = image.estimate(field)
    drawn = imaging.Image(image.x_mm, image.y_mm, getattr(image, field or image.best))
    peak = (*found.point_mm, found.radius_mm) if found else None
    write_whole(file, style.picture(maps.damage_image(survey.layout, drawn, peak=peak), "png"))
