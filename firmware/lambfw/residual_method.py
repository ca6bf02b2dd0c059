"""Both papers joined: subtract the baseline at this temperature, detect, then place.

Each change is offered in turn to noise, the electronics, the transducers, temperature and a
scatterer. What none of them explains is `changed`, unless it is too large for anything but damage.
"""

from array import array

from micropython import const

from . import comparison as figures
from . import detector, faults
from .arithmetic import MILLION, clamped, mean, median
from .baseline import Baseline
from .comparison import UNIT_GAIN, Comparison
from .envelope import Extractor
from .inspector import Inspector
from .model import Model
from .roughness import Cleaner
from .settling import settle
from .tables import rounded
from .verdict import (
    CHANGED,
    DAMAGED,
    HEALTHY,
    NO_POSITION,
    NO_TEMPERATURE,
    OUT_OF_RANGE,
    SENSOR_FAULT,
    Verdict,
    outside_range,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

# No probe on the plate is this far off. Losing 1.5 % of the matrix's stiffness seems 5 K warmer.
_DISAGREEMENT_MC = const(5500)
# In millionths: the usual limit of scatter, and the index under which a path is this structure's.
_USUAL_LIMIT = const(120)
_LIKE_INDEX = const(50000)
_PLACED_MULTIPLE = const(3)
_PAST_MC = const(3000)
# Noise of this many limits hides over half of the smallest damage that is worth reporting.
_BURYING_MULTIPLE = const(7)
_UNCERTAIN = "the baseline is too uncertain at this temperature to tell"
_FIGURES = (("distance", 3), ("threshold", 3), ("di_mean", 6), ("di_mean_raw", 6))


def scatter_limits(settings: dict, paths: int) -> "tuple[int, int, bool]":
    """The scatter that is no longer healthy, and the most that healthy records show, in millionths.

    The last says whether training saw enough of the structure's ways to call the rest damage.
    Models of format 1 state a margin alone.
    """
    if "limits" in settings:
        return settings["limits"]
    limit = max(settings["reference"]["margin"] * 2 // 5, 20)
    limit = limit if paths > 2 else min(limit, 400)
    return limit, 0, False


def bearable_noise(limit: int, points: int, paths: int) -> int:
    """The index of noise through which damage of that scatter still shows.

    Few paths measure their noise too roughly to tell a damage's energy from it. Points past the
    first echoes add noise alone.
    """
    return max(limit, _USUAL_LIMIT) * min(points, 96) * min(paths, 8) // 32


class ResidualInspector(Inspector):
    def __init__(self, model: Model, frugal: bool = False) -> None:
        super().__init__(model)
        self._extractor = Extractor(*model.time_base)
        self._cleaner = Cleaner(self._extractor.plan)
        self._baseline = Baseline(model, self._extractor.plan.bins)
        self.comparison = Comparison(model, self._baseline, self._extractor)
        self._least_energies = model.table("least_energies")
        self._allowances = model.table("allowances")
        self.limits = scatter_limits(model.settings, len(model.paths))
        self.spectra = self._baseline.spectra
        # The temperature that the signals show, where they could be compared with the baseline.
        self.signal_mc: int | None = None
        # The one at which the paths were fitted: within 0.3 K of it, or at the spline's end.
        self.fitted_mc = 0
        self._placer = None
        if model.settings["locator"]:
            from .placement import Placer

            self._placer = Placer(model, self.comparison, frugal)

    def begin(self, temperature_mc: "int | None", proven: "bool | None" = None) -> None:
        super().begin(temperature_mc, proven)
        self._cleaner.heard_steps = False

    def _take(self, path: int, samples: array, exponent: int) -> bool:
        noise = self._cleaner.clean(samples)
        self._extractor.spectrum(samples)
        self._cleaner.restore(samples)
        return self.take_band(path, exponent, noise)

    def take_band(self, path: int, exponent: int, noise: int) -> bool:
        """Keep what the extractor holds, and say whether it is strong enough to be alive."""
        baseline = self._baseline
        self.comparison.store(path, exponent, noise)
        scale = clamped(baseline.scale(path), -15, 1)
        return rounded(baseline.energies[path], -2 * scale) >= self._least_energies[path]

    def _judge(self, verdict: Verdict, feed: "Callable[[], object]") -> None:
        self.worth_keeping, self.resembles, self.signal_mc = False, False, None
        self._values: list[int | None] = [None] * len(_FIGURES)
        self.comparison.feed = feed
        self._paths = [path for path in range(len(self.usable)) if self.usable[path]]
        self._leave_out([])
        verdict.state, verdict.reason = self._obstacle() or self._compare(verdict)
        if verdict.state == DAMAGED:
            self._place(verdict)
        for path in range(len(self.usable)):
            if not self.usable[path]:
                self._baseline.forget(path)
                self.worth_keeping = False
        if not verdict.figures:
            verdict.figures.append(("radius_mm", None, 1))
        verdict.figures += [
            (name, value, places) for (name, places), value in zip(_FIGURES, self._values)
        ]

    def _leave_out(self, faulty: "list[int]", with_transducers: bool = True) -> None:
        paths = [path for path in self._paths if path not in faulty] if faulty else self._paths
        if len(paths) < len(self.usable):
            if with_transducers:
                from .transducers import without_failing_transducers

                paths = without_failing_transducers(self.model.paths, paths)
            for path in range(len(self.usable)):
                self.usable[path] = path in paths
        self._paths = paths

    def _mean(self, figure: int) -> int:
        return mean(self.comparison.column(figure, self._paths))

    def _obstacle(self) -> "tuple[str, str] | None":
        settings, probe_mc = self.model.settings, self.temperature_mc
        low_mc, high_mc = settings["trusted_mc"]
        if not self._paths:
            return SENSOR_FAULT, "every path is dead or clipped"
        if not settings["thermometer"]:
            return None
        if probe_mc is None:
            return SENSOR_FAULT, NO_TEMPERATURE
        if low_mc - _DISAGREEMENT_MC <= probe_mc <= high_mc + _DISAGREEMENT_MC:
            return None
        return self._too_far(probe_mc)

    def _too_far(self, at_mc: int) -> "tuple[str, str]":
        settings = self.model.settings
        if not settings["thermometer"]:
            return OUT_OF_RANGE, "the signals show a temperature outside the trained range"
        self.worth_keeping = not any(self.comparison.shifts)
        return OUT_OF_RANGE, outside_range(at_mc, settings["trusted_mc"])

    def _wiring_fault(self) -> str:
        """Leaves out the paths that are faulty. Names a fault that spoils the whole scan."""
        comparison, ends = self.comparison, self.model.paths
        noises = comparison.column(figures.NOISE, self._paths)
        if max(noises) > figures.NOISY:
            self._leave_out([p for p, noise in zip(self._paths, noises) if noise > figures.NOISY])
        if not self._paths:
            return "every path is too noisy"
        if crossed := faults.crossed_paths(comparison, self._paths):
            names = tuple("-".join(self.model.pair(path)) for path in crossed)
            return "path %s carries the signal of %s: wires are swapped" % names
        gross = detector.gross_index(len(self._paths))
        indices = comparison.column(figures.WHOLE, self._paths)
        # A delamination also weakens the paths of the transducer next to it.
        if max(indices) > gross and median(indices) > gross:
            return ""
        if mean(indices) <= gross and faults.is_any_path_moved(comparison, self._paths):
            if faults.has_another_burst(comparison, self._paths):
                return "the burst's length or the trigger is not as in training"
            inverted = faults.inverted_paths(comparison, self._paths)
            is_general = 2 * len(inverted) > len(self._paths)
            self._leave_out(inverted, False)
            if is_general:
                return "the traces are inverted: check the polarity"
        self._leave_out(faults.weak_paths(comparison, ends, self._paths), False)
        return ""

    def _compare(self, verdict: Verdict) -> "tuple[str, str]":
        comparison, settings = self.comparison, self.model.settings
        probe_mc = self.temperature_mc if settings["thermometer"] else None
        self.fitted_mc = settle(comparison, self._paths, probe_mc)
        if not self._cleaner.heard_steps and faults.is_rough_off_the_band(comparison, self._paths):
            for path in self._paths:
                comparison.noises[path] = 0
                comparison.fit(path)
        indices = sorted(comparison.column(figures.WHOLE, self._paths))
        # Even severe damage spares some paths. Another structure matches on none.
        self.resembles = indices[(len(indices) - 1) // 4] < _LIKE_INDEX
        if self._excuse(self.fitted_mc) > mean(indices) > faults.SAME_SHAPE:
            return OUT_OF_RANGE, _UNCERTAIN
        if not (self.resembles or self.proven):
            return CHANGED, "the signals have never matched the model: is it this structure's?"
        if reason := self._wiring_fault():
            return SENSOR_FAULT, reason
        indices = comparison.column(figures.WHOLE, self._paths)
        strangers = []
        if max(indices) > faults.UNRELATED and median(indices) < faults.SAME_SHAPE:
            strangers = [p for p, index in zip(self._paths, indices) if index > faults.UNRELATED]
            self._leave_out(strangers, False)
        paths = self._paths
        self.signal_mc = self.fitted_mc + median(comparison.column(figures.WARMTH, paths))

        self._scatter = detector.scatter(comparison, self.model.paths, paths)
        state, reason = self._explain(self._scatter)
        if state == HEALTHY and strangers:
            return SENSOR_FAULT, "some paths are unlike their baselines: check their wiring"
        if settings["thermometer"] and self.resembles:
            verdict.temperature_mc = self.signal_mc
        baseline = self._baseline
        baseline.choose(settings["reference_mc"])
        raw = MILLION - (mean([baseline.correlation(p, p)[0] for p in paths]) * 15625 >> 8)
        self._values = [
            1000 * self._scatter // self.limits[0],
            1000,
            self._mean(figures.INDEX),
            raw,
        ]
        return state, reason

    def _allowance(self, at_mc: int) -> int:
        """The index that the baseline's own error may leave at this temperature."""
        low_mc, high_mc = self.model.settings["trusted_mc"]
        return self._allowances[(clamped(at_mc, low_mc, high_mc) - low_mc + 500) // 1000]

    def _excuse(self, signal_mc: int) -> int:
        """A gross damage can mimic a temperature that the baseline hardly knows. A probe cannot."""
        allowance, probe_mc = self._allowance(signal_mc), self.temperature_mc
        if probe_mc is None or not self.model.settings["thermometer"]:
            return allowance
        return min(allowance, self._allowance(probe_mc))

    def _explain(self, scatter: int) -> "tuple[str, str]":
        comparison, settings, paths = self.comparison, self.model.settings, self._paths
        signal_mc, probe_mc = self.signal_mc or 0, self.temperature_mc or 0
        low_mc, high_mc = settings["trusted_mc"]
        if not settings["thermometer"]:
            probe_mc = signal_mc
        outside = not low_mc <= signal_mc <= high_mc
        if outside and not low_mc <= probe_mc <= high_mc and settings["thermometer"]:
            return self._too_far(probe_mc)
        allowance = self._allowance(signal_mc)
        whole = self._mean(figures.WHOLE)
        limit, surely, seasoned = self.limits

        # A change that has a place needs no room for what a smooth one might add to it.
        faint = scatter * (1 if len(paths) < detector.FEW_PATHS else _PLACED_MULTIPLE)
        if faint > limit and faults.has_steady_noise(comparison, paths):
            if scatter > limit and whole <= allowance:
                return OUT_OF_RANGE, _UNCERTAIN
            if scatter > limit:
                return SENSOR_FAULT, "steady noise or interference fills the band"
            faint = scatter
        gain = median(comparison.column(figures.GAIN, paths))
        fair_gain = 7 * UNIT_GAIN <= 10 * gain <= 14 * UNIT_GAIN
        if whole > detector.gross_index(len(paths)) + self._excuse(signal_mc):
            # Against a probe, or with no other path as a witness, warmth must explain it well.
            strict = settings["thermometer"] if outside else len(paths) < 3
            if not (fair_gain and detector.is_only_stretched(comparison, paths, whole, strict)):
                return DAMAGED, "the change is too large for anything but damage"
            if outside:
                return self._too_far(signal_mc)
        # That far past the baseline's end, the fit leaves an error that no allowance covers.
        is_past = outside and abs(signal_mc - self.fitted_mc) > _PAST_MC
        if len(paths) > 2 and faint > limit and not is_past:
            # What the baseline gets wrong can pass for a place, but has no one source.
            if (
                self._has_a_place(signal_mc - probe_mc)
                if scatter > surely and 8 * (whole + faint) > allowance
                else scatter > limit
                and detector.has_one_source(comparison, self.model.paths, paths)
            ):
                self._scatter = faint
                return DAMAGED, ""
        elif seasoned and scatter > max(limit, surely) and fair_gain and not outside:
            is_local = detector.spares_a_part(comparison, paths)
            if is_local:
                return DAMAGED, "the change is far beyond all that training saw"

        if 2 * len(paths) < len(self.usable):
            return SENSOR_FAULT, "more than half of the paths are faulty"
        if not fair_gain:
            return SENSOR_FAULT, "the signals are %d %% of the baseline's" % (100 * gain >> 12)
        if outside and (scatter > limit or not settings["thermometer"]):
            return self._too_far(signal_mc)
        most_mc = max(_DISAGREEMENT_MC, settings.get("mimicked_mc", 0))
        if abs(signal_mc - probe_mc) > most_mc and scatter <= limit:
            return OUT_OF_RANGE, "the thermometer and the signals disagree on the temperature"
        recorded_mc = settings["recorded_mc"]
        known = recorded_mc[0] <= signal_mc <= recorded_mc[1] and allowance < limit
        fit_to_keep = settings["thermometer"] and not known and not any(comparison.shifts)
        if scatter > limit:
            if max(whole, scatter) <= allowance:
                self.worth_keeping = fit_to_keep
                return OUT_OF_RANGE, _UNCERTAIN
            if len(paths) < 3:
                return CHANGED, "the signals have changed, and so few paths cannot tell why"
            return CHANGED, "the change has no one place, as with a gradient, moisture or load"
        is_near = 2 < len(paths) < detector.FEW_PATHS and 2 * scatter > limit and whole > allowance
        if is_near and self._has_a_place(signal_mc - probe_mc):
            return CHANGED, "a faint change may have one place, and so few paths cannot tell"
        noise = median(comparison.column(figures.NOISE, paths))
        bearable = bearable_noise(limit, comparison.points, len(paths))
        # Noise hides a part of the scatter, so near its limit less of it can be borne.
        bearable = min(bearable, limit + 2 * bearable * (limit - scatter) // limit)
        # By chance, under a hundredth of the noise passes its limit. More may be a damage's tip.
        if whole > max(noise // 50, limit // 5):
            bearable = min(bearable, _BURYING_MULTIPLE * limit)
        if noise > bearable:
            return SENSOR_FAULT, "there is too much noise to rule out damage"
        self.worth_keeping = fit_to_keep
        return HEALTHY, ""

    def _has_a_place(self, beyond_probe_mc: int) -> bool:
        return detector.has_a_place(self.comparison, self.model.paths, self._paths, beyond_probe_mc)

    def _place(self, verdict: Verdict) -> None:
        if self._placer is None:
            verdict.reason = verdict.reason or NO_POSITION
        elif self.resembles:
            signal_mc = self.signal_mc or 0
            self._placer.place(verdict, self._paths, self.fitted_mc, signal_mc)
