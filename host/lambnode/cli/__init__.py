"""The command line. It only parses and prints; each module in commands/ holds one `command`."""

import atexit
import gc
import pkgutil
from importlib import import_module
from typing import Any

import click

from lambnode.cli import commands
from lambnode.cli.verdicts import printable
from lambnode.errors import LambnodeError


class Refusal(click.ClickException):
    exit_code = 2


class Commands(click.Group):
    """Imports only the command that is asked for, and turns named errors into status 2."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return [module.name.replace("_", "-") for module in pkgutil.iter_modules(commands.__path__)]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        return import_module(f"{commands.__name__}.{cmd_name.replace('-', '_')}").command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except (LambnodeError, OSError) as error:
            raise Refusal("\n".join(map(printable, str(error).split("\n")))) from error


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="lambnode")
def main() -> None:
    """Guided-wave damage monitoring for composite plates."""
    # Loading numba makes many lasting objects, which the collector would walk again and again.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)


def train_and_export() -> None:
    """The `train-and-export` script."""
    import sys

    main(["train-and-export", *sys.argv[1:]], prog_name="lambnode")
