import json

import click

from lambnode.cli import options


@click.command("bringup")
@options.port
@click.option(
    "--shots",
    type=click.IntRange(10, 100_000),
    default=1000,
    show_default=True,
    help="Loop-back shots for the jitter.",
)
@options.as_json
def command(port: str | None, shots: int, as_json: bool) -> None:
    """Check a newly wired Pico and each transducer.

    Run `lambnode flash --layout` first. The status is 1 if a check fails.
    """
    from lambnode.bringup import bring_up

    checks = bring_up(port, shots)
    for check in checks:
        figures = {name: round(float(value), 3) for name, value in check.figures.items()}
        if as_json:
            outcome = {"check": check.name, "passed": not check.fault, "fault": check.fault}
            click.echo(json.dumps(outcome | figures))
        else:
            details = [f"{name} {value:.3g}" for name, value in figures.items()]
            line = f"{'FAIL' if check.fault else 'ok':<5}{check.name:<12} {', '.join(details)}"
            click.echo(line.rstrip() + (f"\n     {check.fault}" if check.fault else ""))
    if any(check.fault for check in checks):
        raise SystemExit(1)
