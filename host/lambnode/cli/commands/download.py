import json
from dataclasses import asdict
from pathlib import Path

import click

from lambnode.cli import options


@click.command()
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
@click.option(
    "--carrier-khz", type=options.POSITIVE, default=40, show_default=True, help="40, 60, ... 260."
)
@click.option(
    "--part",
    "parts",
    multiple=True,
    help="Only udam, dam_D04, dam_D12, dam_D16 or dam_D24. May be repeated.",
)
@click.option(
    "--every", type=click.IntRange(1), default=1, metavar="N", help="Only every Nth measurement."
)
@click.option("--server", metavar="URL", help="A mirror to use in place of figshare.")
@options.as_json
def command(
    folder: Path,
    carrier_khz: float,
    parts: tuple[str, ...],
    every: int,
    server: str | None,
    as_json: bool,
) -> None:
    """Download one carrier of Open Guided Waves set 2 (13 GB).

    Run it again to resume. The data are by Moll et al. 2019, under CC0.
    """
    from lambnode.records.download import PARTS, SERVER, download_set_2

    done = download_set_2(
        folder, carrier_khz, parts=parts or tuple(PARTS), every=every, server=server or SERVER
    )
    click.echo(
        json.dumps(asdict(done))
        if as_json
        else f"{folder}: fetched {done.fetched} measurements ({done.fetched_bytes / 1e6:,.0f} MB); "
        f"{done.already_there} were there already."
    )
