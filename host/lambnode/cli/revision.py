"""What `extend` and `accept` do with the model that they make."""

from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from lambnode.model import StoredModel


def publish(folder: str, old: "StoredModel", new: "StoredModel", port: str | None) -> None:
    """The node first: if that fails, the folder still matches it and the command can run again.

    A new model clears the node's spectra, so a copy is on disk before that.
    """
    from lambnode.upkeep import save_revision

    if port:
        from lambnode.link import flash

        new.save(f"{folder}/versions/{new.node.ident}")
        flash(new, port, report=click.echo)
    kept = save_revision(folder, old, new)
    click.echo("\n".join(new.notes["summary"]))
    click.echo(f"Wrote {folder}: model {new.node.ident}. The one before is in {kept}.")
