"""Healthy records, each judged by the node's own code against a baseline that it did not fit."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from lambnode.arrays import BoolArray, ComplexArray, FloatArray, IntArray
from lambnode.baseline import Baseline, components
from lambnode.baseline.components import Components
from lambnode.baseline.curve import within_span
from lambnode.baseline.fitting import Records, pooled
from lambnode.baseline.reference import FEWEST_HELD_OUT, Reference
from lambnode.baseline.replay import Finding, Replay
from lambnode.residuals import ResidualModel
from lambnode.training.scans import Scan

_FOLDS = 5
# So many records show the scatter and what varies. More only cost time.
_MOST_JUDGED_TRACES, _FEWEST_JUDGED = 2500, 30


def _folds(at_c: FloatArray, runs: Sequence[str]) -> IntArray:
    """Whole runs where they overlap, since one run understates the scatter."""
    folds = np.unique(runs, return_inverse=True)[1] % _FOLDS
    covered = sum(
        within_span(at_c[folds == fold], at_c[folds != fold]).sum()
        for fold in range(folds.max() + 1 if folds.any() else 0)
    )
    enough = covered >= max(FEWEST_HELD_OUT, len(at_c) / 3)
    return folds if enough else at_c.argsort().argsort() % _FOLDS


class HeldOut:
    """`rows` are the records that the others' temperatures surround, and the rest follows them."""

    def __init__(self, draft: ResidualModel, scans: Sequence[Scan], records: Records) -> None:
        self._draft, self._scans, self.records = draft, scans, records
        at_c = records.temperatures_c
        self._folds = folds = _folds(at_c, [scan.run for scan in scans])
        self._baselines: dict[int, Baseline] = {}
        surrounded = np.zeros(len(at_c), bool)
        for fold in np.unique(folds).tolist() if folds.any() else ():
            kept = records[folds != fold]
            temperatures_c, spectra, counts = pooled(
                kept.temperatures_c, kept.spectra, np.ones(len(kept.spectra))
            )
            self._baselines[fold] = replace(
                draft.baseline, temperatures_c=temperatures_c, spectra=spectra, counts=counts
            )
            surrounded |= (folds == fold) & within_span(at_c, kept.temperatures_c)
        self.rows = np.flatnonzero(surrounded)
        self._models: dict[int, ResidualModel] = {}

    def change(self, row: int) -> ComplexArray:
        """What that record adds to the baseline of the others."""
        baseline = self._baselines[self._folds[row]]
        return self.records.spectra[row] - baseline.at(self.records.temperatures_c[row])

    def indices(self) -> FloatArray:
        """Each of the rows' mean damage index, with nothing fitted but a gain and a phase."""
        spectra = self.records.spectra[self.rows]
        healthy = spectra - np.array([self.change(int(row)) for row in self.rows])
        norms = np.linalg.norm(spectra, axis=2) * np.linalg.norm(healthy, axis=2)
        return 1 - np.mean(abs(np.sum(spectra * healthy.conj(), axis=2)) / norms, axis=1)

    def sample(self) -> IntArray:
        most = max(_FEWEST_JUDGED, _MOST_JUDGED_TRACES // len(self._draft.pairs))
        return self.rows[:: -(-len(self.rows) // most) or 1]

    def judged(
        self, rows: IntArray, reference: Reference, with_residuals: bool = False
    ) -> list[Finding]:
        found = {}
        for fold in np.unique(self._folds[rows]).tolist():
            if fold not in self._models:
                # At the signals' own temperatures, and with no excuse for a gap between them.
                self._models[fold] = replace(
                    self._draft, baseline=self._baselines[fold], thermometer=True
                )
            replay = Replay(self._models[fold].for_trial(reference))
            for row in rows[self._folds[rows] == fold].tolist():
                at_c, noises_v = self.records.temperatures_c[row], self._scans[row].noises_v
                found[row] = replay(self.records.spectra[row], at_c, noises_v, with_residuals)
        return [found[row] for row in rows.tolist()]


class Variation:
    """What the held-out residuals show beside temperature, and how much of it can be learned."""

    def __init__(self, draft: ResidualModel, findings: Sequence[Finding]) -> None:
        baseline = draft.baseline
        self._at = (baseline.reference_c, float(baseline.drift.stretch[1].mean()))
        residuals = np.array([each.residuals for each in findings])
        warmer_k = np.array([each.signal_c for each in findings]) - baseline.reference_c
        # The node's points are every second one of the envelope's.
        periods = 2e-6 * baseline.band.step_us * baseline.band.plan.carrier_hz
        turns = np.outer(warmer_k * self._at[1], periods * np.arange(residuals.shape[2]))
        self._residuals = residuals * np.exp(2j * np.pi * turns[:, None]).astype(np.complex64)
        indices = components.held_out_indices(self._residuals)
        self.noise_index = float(np.median([each.noise for each in findings]))
        self.count = components.worthwhile_count(indices, self.noise_index)
        self.before, self.after = indices[0], indices[self.count]
        """Shape (records, paths)."""

    def components(self, kept: BoolArray) -> Components | None:
        if not self.count:
            return None
        return Components(components.principal_shapes(self._residuals[kept], self.count), *self._at)
