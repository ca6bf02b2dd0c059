import json
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lambnode.compensation import load_factors, save_factors
from lambnode.compensation.fitting import fit_factors, observe
from lambnode.compensation.paths import Group
from lambnode.compensation.regression import Regression
from lambnode.compensation.survey import Settings, Survey
from lambnode.errors import InputError
from lambnode.layout import Layout
from lambnode.simulation import Physics, Plate, specimens

ACROSS = Group(1, 90)


def survey_of(plate, temperatures_c, pairs=None, **settings):
    rng = np.random.default_rng(0)
    records = (plate.measure(at_c, rng=rng, pairs=pairs) for at_c in temperatures_c)
    return Survey(plate.layout, records, Settings(**settings))


def test_a_coupon_gives_the_stretch_that_the_stiffness_implies(campaign):
    plate = specimens.coupon()
    laminate, along = plate.physics.laminate, np.zeros(1)
    k = [laminate.wavenumbers_per_mm("A0", np.array([50e3]), along, c).item() for c in (25, 45)]
    delay = (k[1] - k[0]) * 1e3 * laminate.group_speeds_m_s("A0", 50e3, along)[0] / (1e5 * np.pi)
    travelling = 180 / (180 + 1.3 * 50)  # The packet's middle is half a burst late, unstretched.
    amplitude, stretch = campaign.coupon.at(plate.layout, [("T1", "T2")], [25, 45], 25)
    assert (amplitude[0, 0], stretch[0, 0]) == (1, 1)
    assert stretch[1, 0] - 1 == pytest.approx(delay * travelling, rel=0.12)
    assert amplitude[1, 0] > 1


def test_a_long_path_stays_on_its_cycle_over_110_kelvin():
    layout = Layout({"A": (2000, 2000), "B": (3200, 2000)}, 40, plate_mm=(5000, 4000))
    survey = survey_of(Plate(layout, Physics()), range(-45, 66, 5), reference_c=-45)
    stretch = observe(survey, survey.healthy).factors[:, 0, 1]
    assert np.abs(np.diff(stretch, 2)).max() < 0.001
    assert survey.fit(survey.baseline, survey.healthy[-1])[0, 1] > stretch[-1] + 0.015


def test_a_stiffener_changes_the_factors_and_far_from_data_the_coupon_returns(campaign):
    curve = campaign.factors_from("MS1").curve(ACROSS, [40, 130])
    correction = (curve.mean - curve.coupon)[:, 1]
    assert correction[0] > 0.3 * (curve.coupon[0, 1] - 1)
    assert abs(correction[1]) < 0.02 * correction[0]


def test_the_credible_band_holds_new_records(campaign):
    survey = campaign.stringers["MS1"].survey
    factors = fit_factors(survey, campaign.coupon)
    fresh = [scan for c in (12, 21, 33, 38) for scan in campaign.stringers["MS1"].scans(c, (), 5)]
    observed, held = observe(survey, fresh), []
    for path, group in enumerate(survey.groups):
        curve = factors.curve(group, observed.temperatures_c)
        anchor = campaign.coupon.curve(group, observed.baseline_c).mean
        seen = observed.factors[:, path] * anchor
        held.append((curve.low < seen) & (seen < curve.high))
    assert 0.9 < np.mean(held) <= 1
    assert (curve.high - curve.low)[:, 1].max() < 0.005


def test_online_updates_equal_one_update(campaign):
    survey, start = (
        campaign.stringers["MS2"].survey,
        campaign.factors_from("MS1").with_scale("next"),
    )
    observed, stepwise = observe(survey, survey.healthy), start
    for row in range(len(survey.healthy)):
        stepwise = stepwise.updated(observed.of_records([row]))
    at_once = start.updated(observed).curve(ACROSS, [15, 30])
    np.testing.assert_allclose(stepwise.curve(ACROSS, [15, 30]), at_once, rtol=1e-9)


def test_a_new_scale_is_the_papers_regression_from_the_last_mean(campaign):
    below, survey = campaign.factors_from("MS1"), campaign.stringers["MS3"].survey
    observed = observe(survey, survey.healthy)
    path = survey.groups.index(ACROSS)
    one = observed._replace(groups=[ACROSS], factors=observed.factors[:, [path]])
    at_c, scale = one.temperatures_c, below.scales[0]
    corrections = one.factors[:, 0] * below.curve(ACROSS, one.baseline_c).mean
    corrections -= below.curve(ACROSS, at_c).coupon
    design = scale.basis.design(at_c)
    paper = Regression.uninformed(scale.regressions[ACROSS].mean).updated(design, corrections)
    ours = below.with_scale("next").updated(one).curve(ACROSS, at_c)
    np.testing.assert_allclose(ours.mean - ours.coupon, design @ paper.mean, atol=1e-12)
    np.testing.assert_allclose(ours.high - ours.mean, paper.half_width(design, 0.95), atol=1e-12)


def test_too_few_temperatures_say_what_to_record():
    with pytest.raises(InputError, match=r"2 of the 3 needed.*Record the structure at 1 more"):
        fit_factors(survey_of(specimens.stringer(), [20, 20.5, 30, 31]))


def test_another_carrier_says_what_to_record(campaign):
    layout = replace(specimens.stringer().layout, carrier_khz=80)
    with pytest.raises(InputError, match="Record the coupon at 80 kHz"):
        campaign.coupon.at(layout, layout.pairs, 30, 25)


def test_an_uncovered_direction_says_what_to_record():
    factors = fit_factors(survey_of(specimens.coupon(), [10, 25, 40], [("T1", "T2")]))
    with pytest.raises(InputError, match=r"paths at 90 degrees.*Record the coupon along"):
        factors.at(specimens.stringer().layout, [("T1", "T2"), ("T1", "T5")], 30, 25)


@pytest.fixture(scope="module")
def saved(campaign, tmp_path_factory):
    file = tmp_path_factory.mktemp("factors") / "factors.json"
    save_factors(campaign.factors_from("MS1").with_scale("empty"), file)
    return file


def test_a_file_carries_the_factors_exactly(campaign, saved):
    assert load_factors(saved).table() == campaign.factors_from("MS1").table()


def test_a_cut_or_newer_file_is_refused(saved, tmp_path):
    (file := tmp_path / "other.json").write_bytes(saved.read_bytes()[:-50])
    with pytest.raises(InputError, match="not a whole factor file"):
        load_factors(file)
    file.write_text(json.dumps(json.loads(saved.read_text()) | {"version": 2}))
    with pytest.raises(InputError, match="version 2"):
        load_factors(file)


@settings(max_examples=60)
@given(data=st.data(), value=st.sampled_from([None, "x", [], {}, float("nan"), float("inf"), -1]))
def test_a_spoilt_file_is_refused_or_usable(saved, data, value):
    content = part = json.loads(saved.read_text())
    while True:
        key = data.draw(st.sampled_from(list(part) if isinstance(part, dict) else range(len(part))))
        if not (part[key] and isinstance(part[key], list | dict) and data.draw(st.booleans())):
            break
        part = part[key]
    part[key] = value
    (file := saved.with_name("spoilt.json")).write_text(json.dumps(content))
    try:
        factors = load_factors(file)
    except InputError as error:
        assert "spoilt.json" in str(error)
    else:
        assert np.isfinite([list(row.values()) for row in factors.table()]).all()
