"""Arguments that several commands share."""

from collections.abc import Callable
from typing import Any

import click

POSITIVE = click.FloatRange(0, 1e12, min_open=True)

data = click.argument("data", nargs=-1, required=True)
layout = click.option("--layout", required=True, help="`ogw`, `ogw:KHZ` or a TOML file.")
as_json = click.option("--json", "as_json", is_flag=True, help="Print one JSON object a line.")
port = click.option("--port", help="The node's serial port. [default: the one board plugged in]")


def workers(command: Callable[..., Any]) -> Callable[..., Any]:
    jobs = click.option("--jobs", type=click.IntRange(1), help="Cores to use. [default: all]")
    dask = click.option("--dask", metavar="ADDRESS", help="A Dask scheduler's, or `local`.")
    return jobs(dask(command))
