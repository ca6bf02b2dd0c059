"""Spectra from new temperatures, and whether the structure was seen to be healthy after them."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from lambfw.verdict import HEALTHY
from lambnode import provenance
from lambnode.arrays import BoolArray, ComplexArray
from lambnode.baseline.export import node_spectra
from lambnode.inspection import Judge
from lambnode.measurement import Measurement
from lambnode.model import StoredModel
from lambnode.residuals import ResidualModel, residual_model

if TYPE_CHECKING:
    from lambnode.link import Node
    from lambnode.link.holdings import KeptSpectra


@dataclass(frozen=True, eq=False)
class Candidate:
    """Band spectra from a temperature that the baseline lacks."""

    probe_c: float
    spectra: ComplexArray
    usable: BoolArray
    fingerprint: str = ""
    """Of the record that it came from, if any."""
    confirmed: bool = False
    """Whether the structure was healthy afterwards, at a temperature that cannot hide damage."""

    @classmethod
    def from_node(cls, model: StoredModel, temperature_mc: int, spectra: bytes) -> "Candidate":
        return cls(temperature_mc / 1e3, *node_spectra(spectra, len(model.pairs)))


def _confirms(fitted: ResidualModel, verdict: Mapping[str, Any]) -> bool:
    """Damage does not heal, so health where no damage was learned vouches for all before it."""
    at_c = verdict["temperature_c"]
    return verdict["state"] == HEALTHY and at_c is not None and bool(fitted.is_sure_at(at_c))


def candidates_kept(
    model: StoredModel, kept: Iterable["KeptSpectra"], log: Iterable[Mapping[str, Any]]
) -> list[Candidate]:
    """`log` holds that model's verdicts, each with its `sequence`."""
    fitted = residual_model(model)
    last = max((each["sequence"] for each in log if _confirms(fitted, each)), default=0)
    return [
        replace(
            Candidate.from_node(model, each.temperature_mc, each.spectra),
            confirmed=each.sequence < last,
        )
        for each in kept
    ]


def candidates_on(model: StoredModel, node: "Node") -> list[Candidate]:
    """The spectra that a node has kept, and what its log says of them."""
    kept = node.kept_spectra()
    since = node.logged(min(each.sequence for each in kept)) if kept else []
    return candidates_kept(model, kept, since)


def candidates_in(model: StoredModel, measurements: Iterable[Measurement]) -> list[Candidate]:
    """The first measurement for each new kelvin; a later one where the first had a faulty path.

    The measurements are in the order of their taking.
    """
    judge, fitted = Judge(model), residual_model(model)
    low_c, high_c = fitted.recorded_c
    kept: dict[int, Candidate] = {}
    for measurement in measurements:
        is_known = _confirms(fitted, judge(measurement))
        if is_known and not provenance.has_taught(fitted.provenance, measurement, model.pairs):
            kept = {kelvin: replace(each, confirmed=True) for kelvin, each in kept.items()}
        inspector = judge.inspector()
        at_mc = inspector.temperature_mc
        if at_mc is None or (at_mc // 1000 in kept and kept[at_mc // 1000].usable.all()):
            continue
        candidate = Candidate.from_node(model, at_mc, bytes(inspector.spectra))
        is_new = not low_c <= candidate.probe_c <= high_c
        if inspector.worth_keeping or (is_new and not candidate.usable.all()):
            mark = provenance.fingerprint_of(measurement, model.pairs)
            kept[at_mc // 1000] = replace(candidate, fingerprint=mark)
    return list(kept.values())
