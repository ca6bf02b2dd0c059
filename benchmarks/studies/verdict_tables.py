"""Tables of states, as the detection studies print them."""

from collections import Counter

import click

STATES = ("healthy", "damaged", "changed", "sensor_fault", "out_of_range")
STATE_TITLES = tuple(f"`{state}`" for state in STATES)


def print_row(*cells):
    click.echo("| " + " | ".join(map(str, cells)) + " |")


def print_head(*titles):
    click.echo()
    print_row(*titles)
    click.echo("|---" * len(titles) + "|")


def state_cells(counts):
    """The number of records, then that of each state."""
    return [counts.total(), *(counts[state] or "" for state in STATES)]


def summed(tallies, *truths):
    """Over tallies of states by truth: of these truths, or of all."""
    return sum(
        (
            counts
            for tally in tallies
            for truth, counts in tally.items()
            if truth in truths or not truths
        ),
        Counter(),
    )


def plain_share(counts):
    return (counts["healthy"] + counts["damaged"]) / counts.total()


def print_wrong(where, truth, verdict):
    """To standard error, so that the tables stay whole."""
    click.echo(
        f"wrong: {where}, {verdict['measurement']} ({truth}) is {verdict['state']} "
        f"at distance {verdict['distance']}: {verdict['reason']}",
        err=True,
    )
