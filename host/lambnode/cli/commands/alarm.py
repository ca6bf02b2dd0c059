import json

import click

from lambnode.cli import options


@click.command("alarm")
@options.port
@click.option(
    "--save",
    metavar="FOLDER",
    type=click.Path(file_okay=False),
    help="Add the measurement behind the latest alarm to this DATA folder.",
)
@click.option("--acknowledge", is_flag=True, help="Clear the alarm and release its pin.")
@options.as_json
def command(port: str | None, save: str | None, acknowledge: bool, as_json: bool) -> None:
    """Show a node's alarm, fetch the measurement behind it, or acknowledge it."""
    from lambnode.cli.verdicts import describe
    from lambnode.link import Node

    with Node.open(port) as node:
        latched, verdict = node.status["alarm"], node.alarm_verdict()
        lines = ["The alarm is latched." if latched else "There is no alarm."]
        if verdict:
            lines.append(describe(verdict))
        if save:
            from lambnode.records import write_manifest

            lines.append(
                f"Saved in {write_manifest(save, [node.alarm_measurement()], append=True)}"
            )
        if acknowledge and latched:
            node.acknowledge()
            lines.append("Acknowledged. It latches again if the damage is still there.")
    facts = {"alarm": latched, "verdict": verdict, "acknowledged": acknowledge and latched}
    click.echo(json.dumps(facts) if as_json else "\n".join(lines))
