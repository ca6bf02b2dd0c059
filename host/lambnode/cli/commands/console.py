import json
import sys
from contextlib import ExitStack, closing, suppress
from pathlib import Path

import click

from lambnode.cli import options


@click.command("console")
@options.port
@click.option("--count", type=click.IntRange(1), help="Stop after this many verdicts.")
@click.option(
    "--log",
    "log_file",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Append to this .csv or .jsonl file, catching up from where it ends.",
)
@click.option(
    "--after",
    type=click.IntRange(0),
    metavar="SEQUENCE",
    help="Start from the node's log, after this verdict. 0 gives all of it.",
)
@click.option("--plain", is_flag=True, help="A line for each verdict, and no map.")
@options.as_json
def command(
    port: str | None,
    count: int | None,
    log_file: Path | None,
    after: int | None,
    plain: bool,
    as_json: bool,
) -> None:
    """Show live verdicts from a node that measures by itself.

    When the node resets or is unplugged, this waits for it and catches up from its log.
    """
    from lambnode.cli.verdicts import describe, printable
    from lambnode.link.verdict_log import VerdictLog
    from lambnode.link.watch import Notice, follow

    log = VerdictLog(log_file) if log_file else None
    logged = log and log.last_sequence
    with ExitStack() as stack, suppress(KeyboardInterrupt):
        view, history = None, 0
        if sys.stdout.isatty() and not (plain or as_json):
            from rich.live import Live

            from lambnode.cli.live_view import HISTORY, LiveView

            view, history = LiveView(), HISTORY
            screen = Live(view, auto_refresh=False)
            stack.callback(screen.stop)
        # A file that has verdicts goes on from its own end, so that it gets each one once.
        events = follow(port, logged or after, history)
        for event in stack.enter_context(closing(events)):
            if log and isinstance(event, dict):
                log.add(event)
            if view:
                view.take(event)
                screen.start()
                screen.refresh()
            elif isinstance(event, dict):
                click.echo(json.dumps(event) if as_json else describe(event))
            elif isinstance(event, Notice):
                click.echo(printable(event.text), err=True)
            if count and isinstance(event, dict):
                count -= 1
                if not count:
                    break
