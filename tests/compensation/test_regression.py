import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import DotProduct

from lambnode.compensation.regression import Basis, Regression

BASIS = Basis(9.0, 6.0)
CENTRES = len(BASIS.centres_c)


def data(count, seed=0):
    rng = np.random.default_rng(seed)
    at_c = rng.uniform(10, 40, count)
    observed = np.column_stack([np.sin(at_c / 8), 0.001 * at_c])
    return BASIS.design(at_c), observed + rng.normal(0, [0.05, 0.001], (count, 2))


def fitted(design, observed):
    return Regression.uninformed(np.zeros((design.shape[1], 2))).updated(design, observed)


def test_it_agrees_with_a_gaussian_process_from_a_prior_mean():
    """The same model in function space, by scikit-learn, with the noise variance scaled out."""
    design, observed = data(30)
    prior = np.random.default_rng(1).normal(0, 0.1, (CENTRES, 2))
    ours = Regression.uninformed(prior).updated(design, observed)
    new = BASIS.design(np.array([5.0, 22.0, 47.0]))
    for output in range(2):
        surprise = observed[:, output] - design @ prior[:, output]
        process = GaussianProcessRegressor(DotProduct(0, "fixed"), alpha=1).fit(design, surprise)
        mean, deviation = process.predict(new, return_std=True)
        variance = surprise @ process.alpha_ / 30
        student = stats.t(30, mean + new @ prior[:, output], np.sqrt(variance * (1 + deviation**2)))
        assert new @ ours.mean[:, output] == pytest.approx(student.mean(), rel=1e-8)
        half_width = student.ppf(0.975) - student.mean()
        assert ours.half_width(new, 0.95)[:, output] == pytest.approx(half_width, rel=1e-8)


def test_the_evidence_ranks_bases_as_the_marginal_likelihood_does():
    at_c = np.linspace(10, 40, 25)
    observed = np.column_stack([np.sin(at_c / 4), np.cos(at_c / 9)])
    gaps = []
    for basis in Basis(6.0, 6.0), Basis(20.0, 9.0):
        design = basis.design(at_c)
        vague = stats.multivariate_t(shape=np.eye(25) + design @ design.T, df=1e-9)
        gaps.append(vague.logpdf(observed.T).sum() - fitted(design, observed).log_evidence)
    assert gaps[0] == pytest.approx(gaps[1], abs=1e-4)


@settings(max_examples=25)
@given(st.integers(1, 40), st.integers(0, 999))
def test_record_by_record_equals_all_at_once(count, seed):
    design, observed = data(count, seed)
    stepwise = Regression.uninformed(np.zeros((CENTRES, 2)))
    for row in np.random.default_rng(seed).permutation(count):
        stepwise = stepwise.updated(design[[row]], observed[[row]])
    for name, expected in vars(fitted(design, observed)).items():
        np.testing.assert_allclose(getattr(stepwise, name), expected, rtol=1e-8, atol=1e-12)


def test_there_is_no_band_without_data():
    empty = Regression.uninformed(np.zeros((CENTRES, 2)))
    assert np.isnan(empty.half_width(data(3)[0], 0.95)).all()
