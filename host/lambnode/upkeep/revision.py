"""A revised model records what it came from, and the model that it replaces is kept."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from lambnode import provenance
from lambnode.model import StoredModel
from lambnode.residuals import ResidualModel


def next_version(
    fitted: ResidualModel, old: StoredModel, what: str, fingerprints: Sequence[str]
) -> StoredModel:
    origin = provenance.revised(fitted.provenance, f"{old.node.ident}: {what}", fingerprints)
    # It now holds a user's own records, so the demo's model must not replace it unasked.
    return replace(fitted, provenance=origin, demo=False).stored()


def save_revision(folder: Path | str, old: StoredModel, new: StoredModel) -> Path:
    """The old model moves to a folder of its own inside, which is returned."""
    kept = Path(folder) / "versions" / old.node.ident
    old.save(kept)
    new.save(folder)
    return kept
