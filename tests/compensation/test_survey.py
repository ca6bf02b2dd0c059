from dataclasses import replace

import numpy as np
import pytest

from lambnode.compensation.paths import Group, eligible_pairs, groups
from lambnode.compensation.survey import Settings, Survey
from lambnode.errors import InputError
from lambnode.simulation import Condition, Damage, Plate, specimens

RNG = np.random.default_rng


@pytest.mark.parametrize(
    ("plate", "last", "count"), [(specimens.stringer(), 8, 44), (specimens.panel(), 12, 82)]
)
def test_the_rules_leave_as_many_paths_as_the_paper_has(plate, last, count):
    assert len(eligible_pairs(plate.layout, specimens.both_ways(1, last))) == count


def test_a_path_is_kept_if_its_parts_were_not_recorded_and_dropped_if_too_long():
    layout, pairs = specimens.stringer().layout, [("T1", "T3"), ("T1", "T8")]
    assert eligible_pairs(layout, pairs, max_length_mm=400) == (("T1", "T3"),)


def test_groups_have_the_papers_directions():
    pairs = [("T6", "T5"), ("T6", "T2"), ("T5", "T2"), ("T2", "T5"), ("T1", "T9")]
    expected = [(0, 0), (1, 90), (1, 126), (1, 126), (2, 90)]
    assert groups(specimens.panel().layout, pairs) == [Group(*each) for each in expected]


@pytest.mark.parametrize(("carrier_khz", "seed"), [(40, 0), (40, 1), (40, 2), (80, 2), (80, 4)])
def test_group_speed_by_direction_is_found_among_echoes_and_s0(carrier_khz, seed):
    plate = Plate.ogw(carrier_khz, seed)
    speed = Survey(plate.layout, [plate.measure(40, rng=RNG(0))]).speed
    directions_deg = np.array([50.0, 70, 90, 110, 130])
    truth = plate.physics.laminate.group_speeds_m_s(
        "A0", 1e3 * carrier_khz, np.radians(directions_deg), 40
    )
    assert speed.m_s(directions_deg) == pytest.approx(truth, rel=0.08)


def test_the_systems_delay_is_found():
    plate = specimens.stringer()
    slow = Plate(plate.layout, replace(plate.physics, delay_us=23.0))
    delays_us = [
        Survey(plate.layout, [each.measure(24, rng=RNG(0))]).speed.delay_us
        for each in (plate, slow)
    ]
    assert delays_us[1] - delays_us[0] == pytest.approx(20, abs=4)


def test_the_baseline_is_neither_damaged_nor_faulty():
    plate, rng = specimens.stringer(), RNG(0)
    records = [
        plate.measure(25, [Damage(200, 200)], rng=rng),
        plate.measure(25, rng=rng, condition=Condition(dead=[("T1", "T5")])),
        plate.measure(27, rng=rng, name="sound"),
        plate.measure(35, rng=rng),
    ]
    assert Survey(plate.layout, records, Settings(reference_c=25)).baseline.name == "sound"


def test_another_sampling_rate_gives_the_same_scan():
    plate = specimens.stringer()
    survey = Survey(plate.layout, [plate.measure(25, rng=RNG(0))])
    scan = survey.sampler.scan(plate.measure(25, rng=RNG(1), sample_rate_hz=3.3e6, samples=4400))
    assert survey.indices(survey.baseline.traces, scan.traces, survey.faulty(scan)).mean() < 2e-4


def test_a_window_outside_the_record_is_refused():
    plate = specimens.stringer()
    with pytest.raises(InputError, match="Record for longer"):
        Survey(plate.layout, [plate.measure(25, rng=RNG(0))], Settings(window_us=(2000, 2100)))
