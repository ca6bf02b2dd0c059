"""Both papers joined: subtract the baseline at this temperature, detect, then place."""

from array import array

from micropython import const

from .baseline import Baseline
from .comparison import MILLION, UNIT_GAIN, Comparison, median
from .detector import distance_milli, mean_and_spread
from .envelope import Extractor
from .faults import by_transducer, sound_paths, without_failing_transducers
from .inspector import Inspector
from .model import Model
from .tables import rounded
from .verdict import DAMAGED, HEALTHY, NO_TEMPERATURE, SENSOR_FAULT, Verdict, outside_range

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

# The fit is linear in temperature, so within this a further pass changes nothing.
SETTLED_MC = const(300)
PASSES = const(6)
# No probe on the plate is this far off, but a change of stiffness everywhere could seem so.
_DISAGREEMENT_MC = const(4000)
# A transducer's own gain and warmth are taken from its paths, where it has this many.
OWN_PATHS = const(5)
_FIGURES = (("distance", 3), ("threshold", 3), ("di_mean", 6), ("di_mean_raw", 6))


class ResidualInspector(Inspector):
    def __init__(self, model: Model) -> None:
        super().__init__(model)
        self._extractor = Extractor(*model.time_base)
        self._baseline = Baseline(model, self._extractor.plan.bins)
        self._comparison = Comparison(self._baseline, len(model.paths))
        self._least_energies = model.table("least_energies")
        self._healthy_indices = model.table("healthy_indices")
        self._allowances = model.table("allowances")
        self.spectra = self._baseline.spectra
        # The temperature that the signals show, where they could be compared with the baseline.
        self.signal_mc: int | None = None
        self._locator = None
        if model.settings["locator"]:
            from .locator import Locator

            self._locator = Locator(model)

    def _take(self, path: int, samples: array, exponent: int) -> bool:
        baseline = self._baseline
        self._extractor.spectrum(samples)
        baseline.store(path, self._extractor, exponent)
        scale = min(max(baseline.scale(path), -15), 1)
        return rounded(baseline.energies[path], -2 * scale) >= self._least_energies[path]

    def _judge(self, verdict: Verdict, feed: "Callable[[], object]") -> None:
        self.worth_keeping, self.signal_mc = False, None
        values: list[int | None] = [None] * len(_FIGURES)
        paths = [path for path in range(len(self.usable)) if self.usable[path]]
        paths = self._keep(without_failing_transducers(self.model.paths, paths))
        if self._can_compare(verdict, paths):
            self._compare(verdict, paths, values, feed)
        for path in range(len(self.usable)):
            if not self.usable[path]:
                self._baseline.forget(path)
        if not verdict.figures:
            verdict.figures.append(("radius_mm", None, 1))
        verdict.figures += [
            (name, value, places) for (name, places), value in zip(_FIGURES, values)
        ]

    def _keep(self, paths: "list[int]") -> "list[int]":
        """Every other path is faulty."""
        if len(paths) < sum(self.usable):
            for path in range(len(self.usable)):
                self.usable[path] = path in paths
        return paths

    def _enough(self, paths: "list[int]") -> bool:
        return 2 * len(paths) >= len(self.usable)

    def _can_compare(self, verdict: Verdict, paths: "list[int]") -> bool:
        settings, probe_mc = self.model.settings, self.temperature_mc
        low_mc, high_mc = settings["trusted_mc"]
        if not paths:
            verdict.state, verdict.reason = SENSOR_FAULT, "every path is dead or clipped"
        elif not settings["thermometer"]:
            return True
        elif probe_mc is None:
            verdict.state, verdict.reason = SENSOR_FAULT, NO_TEMPERATURE
        elif low_mc - _DISAGREEMENT_MC <= probe_mc <= high_mc + _DISAGREEMENT_MC:
            return True
        else:
            self._refuse_temperature(verdict, probe_mc, paths)
        return False

    def _refuse_temperature(self, verdict: Verdict, at_mc: int, paths: "list[int]") -> None:
        settings = self.model.settings
        if settings["thermometer"]:
            verdict.reason = outside_range(at_mc, settings["trusted_mc"])
            self.worth_keeping = self._enough(paths)
        else:
            verdict.reason = "the signals show a temperature outside the trained range"

    def _search(self, paths: "list[int]", feed: "Callable[[], object]") -> int:
        """Without a thermometer: the temperature at which a few paths match best."""
        baseline, trials = self._baseline, []
        for third in range(3 * baseline.segments + 1):
            at_mc = baseline.choose(baseline.first_mc + third * baseline.step_mc // 3)
            few = paths[:: len(paths) // 5 + 1]
            trials.append((median([self._comparison.plain_index(path) for path in few]), at_mc))
            feed()
        return min(trials)[1]

    def _settle(self, paths: "list[int]", feed: "Callable[[], object]") -> int:
        """Fit every path at the temperature that their signals agree on, and return that."""
        comparison, next_mc = self._comparison, self.temperature_mc
        if next_mc is None or not self.model.settings["thermometer"]:
            next_mc = self._search(paths, feed)
        at_mc = None
        for _ in range(PASSES):
            before_mc, at_mc = at_mc, self._baseline.choose(next_mc)
            if at_mc == before_mc:
                break
            for path in paths:
                comparison.fit(path)
            feed()
            next_mc = at_mc + median([comparison.offsets_mc[path] for path in paths])
            if abs(next_mc - at_mc) < SETTLED_MC:
                break
        return at_mc or 0

    def _compare(
        self,
        verdict: Verdict,
        paths: "list[int]",
        values: "list[int | None]",
        feed: "Callable[[], object]",
    ) -> None:
        settings, comparison, probe_mc = self.model.settings, self._comparison, self.temperature_mc
        low_mc, high_mc = settings["trusted_mc"]
        fitted_mc = self._settle(paths, feed)
        # Even severe damage spares some paths. Another plate matches on none.
        best = sorted([comparison.indices[path] for path in paths])[(len(paths) - 1) // 4]
        if best > MILLION // 10 + 4 * MILLION // (10 * len(paths)):
            if (
                probe_mc is not None
                and settings["thermometer"]
                and not low_mc <= probe_mc <= high_mc
            ):
                self._refuse_temperature(verdict, probe_mc, paths)
            else:
                verdict.reason = "the signals do not match the baseline: is it this plate's model?"
            return

        paths = self._keep(sound_paths(comparison, self.model.paths, paths) or paths)
        offset_mc = median([comparison.offsets_mc[path] for path in paths])
        self.signal_mc = refined_mc = fitted_mc + offset_mc
        if not low_mc <= refined_mc <= high_mc:
            self._refuse_temperature(verdict, refined_mc, paths)
            return
        verdict.temperature_mc = refined_mc if settings["thermometer"] else None

        reference, indices = settings["reference"], comparison.indices
        rise = mean_and_spread([indices[path] - self._healthy_indices[path] for path in paths])
        allowance = self._allowances[(refined_mc - low_mc + 500) // 1000]
        distance = distance_milli(rise[0], rise[1], reference, reference["margin"] + allowance)
        threshold = reference["threshold_milli"]
        self._baseline.choose(settings["reference_mc"])
        raw = sum([comparison.plain_index(path) for path in paths]) // len(paths)
        values[:] = [distance, threshold, sum([indices[path] for path in paths]) // len(paths), raw]
        feed()

        gain = median([comparison.gains[path] for path in paths])
        if distance > threshold:
            verdict.state = DAMAGED
            self._place(verdict, paths, fitted_mc, offset_mc, gain, feed)
        elif not self._enough(paths):
            verdict.state, verdict.reason = SENSOR_FAULT, "more than half of the paths are faulty"
        elif not 7 * UNIT_GAIN <= 10 * gain <= 14 * UNIT_GAIN:
            verdict.state = SENSOR_FAULT
            verdict.reason = "the signals are %d %% of the baseline's" % (100 * gain // UNIT_GAIN)
        elif (
            verdict.temperature_mc is not None
            and abs(refined_mc - (probe_mc or 0)) > _DISAGREEMENT_MC
        ):
            verdict.reason = "the thermometer and the signals disagree on the temperature"
        else:
            if distance_milli(rise[0], rise[1], reference, reference["margin"]) > threshold:
                verdict.reason = "the baseline is too uncertain at this temperature to tell"
            else:
                verdict.state = HEALTHY
            recorded_mc = settings["recorded_mc"]
            known = (
                recorded_mc[0] <= refined_mc <= recorded_mc[1]
                and 3 * allowance < reference["margin"]
            )
            self.worth_keeping = settings["thermometer"] and not known

    def _place(
        self,
        verdict: Verdict,
        paths: "list[int]",
        fitted_mc: int,
        offset_mc: int,
        gain: int,
        feed: "Callable[[], object]",
    ) -> None:
        """Fitting each path by itself would swallow part of the damage's own wave.

        So a path takes only the gain and the warmth that its two transducers show on all theirs.
        """
        locator, comparison, ends = self._locator, self._comparison, self.model.paths
        if locator is None:
            verdict.reason = "this layout gives a state but no position"
            return
        own = {}
        for transducer, its in by_transducer(ends, paths).items():
            own[transducer] = (0, 0)
            if len(its) >= OWN_PATHS:
                own_gain = median([comparison.gains[path] for path in its]) - gain
                own[transducer] = (
                    own_gain,
                    median([comparison.offsets_mc[path] for path in its]) - offset_mc,
                )
        locator.begin(fitted_mc + offset_mc)
        for path in paths:
            first, second = own[ends[path][0]], own[ends[path][1]]
            self._baseline.choose(fitted_mc + offset_mc + first[1] + second[1])
            self._baseline.residual(path, max(gain + first[0] + second[0], 0), self._extractor)
            self._extractor.envelope()
            locator.add(path, self._extractor, 0)
        feed()
        locator.finish(verdict, feed)
