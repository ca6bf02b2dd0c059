import json
from typing import Any

import click

from lambnode.cli import options, output


@click.command("inspect")
@click.argument("model")
@options.data
@click.option("--port", help="Send the traces to the node at this serial port, which computes.")
@click.option("--sharpen", is_flag=True, help="Refine each position with the full wave model.")
@options.workers
@options.as_json
def command(model: str, as_json: bool, **arguments: Any) -> None:
    """Print a verdict for each measurement in DATA.

    DATA is an OGW file, folder tree or zip, or a manifest. A record that cannot be read is named,
    the rest go on, and the status is 2.
    """
    from lambnode.cli.verdicts import describe
    from lambnode.errors import LambnodeError
    from lambnode.inspection import inspect
    from lambnode.model import load_model

    failed = False
    for result in inspect(load_model(model), **arguments):
        if isinstance(result, LambnodeError):
            output.problem(result)
            failed = True
        elif as_json:
            click.echo(json.dumps(result))
        elif result.get("host_x_mm") is None:
            click.echo(describe(result))
        else:
            click.echo(
                "{}; sharpened to ({host_x_mm}, {host_y_mm}) mm".format(describe(result), **result)
            )
    if failed:
        raise SystemExit(2)
