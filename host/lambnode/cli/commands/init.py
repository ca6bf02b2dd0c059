from pathlib import Path

import click

from lambnode.cli import output


@click.command()
@click.argument("folder", type=click.Path(path_type=Path))
def command(folder: Path) -> None:
    """Draft a manifest and a layout for a folder of traces.

    Names such as healthy_21.5C/T1-T2.csv fill in the measurement, state, temperature and path.
    """
    from lambnode.records.drafts import write_drafts

    draft = write_drafts(folder)
    blanks = f", and fill in the blanks in {', '.join(draft.to_fill)}" if draft.to_fill else ""
    click.echo(f"{draft.manifest}: {draft.rows} traces. Check each row{blanks}.")
    if draft.layout:
        click.echo(f"{draft.layout}: fill in the plate, the burst and the transducers' positions.")
    for problem in draft.problems:
        output.problem(problem)
    if draft.problems:
        raise SystemExit(2)
