"""From records to a model."""

from collections.abc import Sequence
from typing import Any, Literal

from lambnode.errors import InputError
from lambnode.layout import Layout
from lambnode.measurement import Pair
from lambnode.model import StoredModel
from lambnode.training.source import Data, Source


def train(
    data: Data,
    layout: Layout,
    method: Literal["residual", "envelope"] = "residual",
    *,
    paths: Sequence[Pair] | None = None,
    seed: int = 0,
    demo: bool = False,
    jobs: int | None = None,
    dask: str | None = None,
    **options: Any,
) -> StoredModel:
    """`options` are the fields of EnvelopeOptions or of ResidualOptions, by method."""
    source = Source.of(data, layout, jobs, dask)
    if method == "envelope":
        from lambnode.training.envelope import EnvelopeOptions, train_envelope

        return train_envelope(source, EnvelopeOptions(**options), paths=paths, seed=seed, demo=demo)
    if method == "residual":
        from lambnode.training.residual import ResidualOptions, train_residual

        return train_residual(source, ResidualOptions(**options), paths=paths, seed=seed, demo=demo)
    raise InputError(f"There is no method {method!r}. Choose residual or envelope.")
