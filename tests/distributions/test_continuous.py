"""Laws that every continuous distribution keeps, and expectations by quadrature."""

import pickle

import numpy as np
import pytest
from gamma_reference import close, mp

from pseudocount.distributions import (
    Cauchy,
    HalfCauchy,
    HalfNormal,
    LogNormal,
    LogUniform,
    VonMises,
)
from pseudocount.distributions.families.exponential import Exponential
from pseudocount.distributions.families.gamma import Gamma
from pseudocount.distributions.families.inverse_gamma import InverseGamma
from pseudocount.distributions.families.lomax import Lomax
from pseudocount.distributions.families.normal import Normal
from pseudocount.distributions.families.root_inverse_gamma import RootInverseGamma
from pseudocount.distributions.families.student_t import StudentT
from pseudocount.distributions.families.uniform import Uniform
from pseudocount.errors import LimitError, ParameterError, UndefinedError

COLUMN, ROW = np.array([[0.5], [3.0]]), np.array([4.5, 9.0, 700.0])
STANDARD = Normal(0, 1)


@pytest.fixture(
    params=[
        Uniform(COLUMN, ROW),
        Normal(COLUMN, ROW),
        StudentT(ROW, 1, COLUMN),
        Exponential(COLUMN * ROW),
        Gamma(COLUMN, ROW),
        InverseGamma(ROW, COLUMN),
        RootInverseGamma(ROW, COLUMN),
        Lomax(ROW, COLUMN),
        LogNormal(np.log(ROW), COLUMN / 2),
        HalfNormal(COLUMN * ROW),
        HalfCauchy(COLUMN * ROW),
        Cauchy(COLUMN, ROW),
        LogUniform(COLUMN, ROW),
        VonMises(COLUMN, (ROW - 4.5) / 20),  # SciPy approximates the CDF past a kappa of 50.
    ],
    ids=lambda d: type(d).__name__,
)
def batch(request):
    return request.param


CALLS = [
    *[(name, ()) for name in ("mean", "var", "std", "median", "mode", "support")],
    *[(name, (0.7,)) for name in ("pdf", "logpdf", "cdf", "sf", "logcdf", "logsf")],
    *[(name, (0.7,)) for name in ("ppf", "isf", "interval", "hdi")],
]


@pytest.mark.parametrize(("name", "arguments"), CALLS)
def test_a_batch_equals_its_members(batch, name, arguments):
    whole = np.array(getattr(batch, name)(*arguments))
    assert whole.shape[-2:] == (2, 3)
    for index in np.ndindex(2, 3):
        one = getattr(batch[index], name)(*arguments)
        assert all(type(v) is float for v in (one if isinstance(one, tuple) else [one]))
        np.testing.assert_allclose(whole[(..., *index)], one, rtol=1e-12)
    assert np.array(getattr(batch[:0], name)(*arguments)).shape[-2:] == (0, 3)


def test_quantiles_invert_tails_and_broadcast(batch):
    p = np.array([1e-4, 0.3, 0.9]).reshape(3, 1, 1)
    expected = np.broadcast_to(p, (3, 2, 3))
    np.testing.assert_allclose(batch.cdf(batch.ppf(p)), expected, rtol=1e-9)
    np.testing.assert_allclose(batch.sf(batch.isf(p)), expected, rtol=1e-9)


def test_ends_and_nan(batch):
    low, high = batch.support()
    np.testing.assert_array_equal([batch.ppf(0), batch.isf(1)], [low, low])
    np.testing.assert_array_equal([batch.ppf(1), batch.isf(0)], [high, high])
    for x, below in ((-np.inf, 0), (low - 1, 0), (np.inf, 1)):
        assert (batch.cdf(x) == below).all()
        assert (batch.sf(x) == 1 - below).all()
        assert (batch.pdf(x) == 0).all()
    for method in (batch.logpdf, batch.cdf, batch.sf, batch.logcdf, batch.logsf):
        assert np.isnan(method(np.nan)).all()


def test_the_hdi_holds_its_mass_and_no_interval_is_shorter(batch):
    low, high = batch.hdi(0.9)
    np.testing.assert_allclose(batch.cdf(high) - batch.cdf(low), 0.9, rtol=1e-11)
    start = np.linspace(0, 0.1, 101).reshape(-1, 1, 1)
    assert (high - low <= (batch.ppf(start + 0.9) - batch.ppf(start)) * (1 + 1e-12)).all()


def test_immutable_and_remade_from_parameters(batch):
    assert type(batch)(**batch.parameters) == batch == pickle.loads(pickle.dumps(batch))
    for name, value in batch.parameters.items():
        with pytest.raises(AttributeError):
            setattr(batch, name, 1)
        with pytest.raises(ValueError, match="read-only"):
            value[0] = 1
    x = np.ones((2, 3))
    batch.logpdf(x)
    assert (x == 1).all()


@pytest.mark.parametrize("bad", [np.nan, np.inf, "wide"])
def test_bad_parameters_are_named(batch, bad):
    for name in batch.parameters:
        with pytest.raises(ParameterError, match=name):
            type(batch)(**{**batch.parameters, name: bad})


def assert_draws_follow(distribution):
    draws = distribution.sample(4000, seed=1)
    for p in (0.03, 0.2, 0.5, 0.8):
        share = (draws <= distribution.ppf(p)).mean(axis=0)
        assert np.all(np.abs(share - p) < 4.5 * np.sqrt(p * (1 - p) / 4000))


def test_sampling(batch):
    assert batch.sample((5, 4)).shape == (5, 4, 2, 3)
    assert type(batch[0, 0].sample()) is float
    np.testing.assert_array_equal(batch.sample(3), batch.sample(3))
    assert (batch.sample(3, seed=1) != batch.sample(3, seed=2)).all()
    assert_draws_follow(batch)


@pytest.mark.parametrize("tiny", [RootInverseGamma(0.0015, 1), StudentT(0.005)])
def test_sampling_where_a_gamma_draw_underflows(tiny):
    assert_draws_follow(tiny)


def test_to_scipy_is_the_same_distribution(batch):
    x = batch.ppf(0.3)
    np.testing.assert_allclose(batch.to_scipy().cdf(x), 0.3, rtol=1e-9)
    np.testing.assert_allclose(batch.to_scipy().pdf(x), batch.pdf(x), rtol=1e-9)


def test_moments_equal_their_integrals(batch):
    mean = batch.mean()
    if not np.isfinite(mean).all():
        with pytest.raises((UndefinedError, LimitError), match="expectation"):
            batch.expect(lambda x: x)
        return
    np.testing.assert_allclose(batch.expect(lambda x: x), mean, rtol=1e-9)
    np.testing.assert_allclose(batch.expect(lambda x: (x - mean) ** 2), batch.var(), rtol=1e-9)


def test_total_probability_of_a_jump_is_a_tail(batch):
    cut = batch.isf(0.123)
    np.testing.assert_allclose(batch.total_probability(lambda x: x > cut), 0.123, rtol=1e-9)


@pytest.mark.parametrize(
    ("distribution", "function", "exact"),
    [
        (STANDARD, lambda x: 2, 2),
        (STANDARD, lambda x: np.maximum(x - 0.7, 0), mp.npdf(0.7) - 0.7 * mp.ncdf(-0.7)),
        (STANDARD, lambda x: x > 20.3, mp.ncdf(-20.3)),
        (STANDARD, lambda x: (x > 0.3) & (x < 0.31), mp.ncdf(0.31) - mp.ncdf(0.3)),
        (STANDARD, lambda x: np.exp(20 * x), mp.exp(200)),
        (STANDARD, lambda x: np.log(np.abs(x)), -(mp.euler + mp.log(2)) / 2),
        (STANDARD, lambda x: np.sin(x) / x, mp.sqrt(mp.pi / 2) * mp.erf(mp.sqrt(0.5))),
        (Uniform(0, 1), np.log, -1),
        (Uniform(0, 1), lambda x: np.log1p(-x), -1),
        (Exponential(2), np.floor, 1 / mp.expm1(0.5)),
        (Exponential(1), lambda x: np.log(1 - np.exp(-x)), -1),
        (StudentT(2.2), np.square, 11),
        (StudentT(1), lambda x: np.sqrt(np.abs(x)), mp.sqrt(2)),
        (StudentT(1), lambda x: x * x / (1 + x * x), 0.5),
        (StudentT(0.01), lambda x: x > 0, 0.5),
        (Lomax(1.1, 1), lambda x: x, 10),
        (Gamma(1e-3, 1), lambda x: np.exp(-x), 2**-1e-3),
        (Gamma(0.1, 1), np.log, mp.digamma(0.1)),
        (Gamma(1e15, 1e15), lambda x: x, 1),
    ],
)
def test_known_expectations(distribution, function, exact):
    assert distribution.expect(function) == close(exact)


@pytest.mark.parametrize(
    ("distribution", "function"),
    [
        (StudentT(1), lambda x: x),
        (StudentT(2), np.square),
        (StudentT(0.5), np.abs),
        (StudentT(30), np.exp),
        (Lomax(1, 1), lambda x: x),
        (InverseGamma(0.9, 1), lambda x: x),
        (Exponential(1), np.exp),
        (Exponential(1), lambda x: 1 / x),
        (STANDARD, lambda x: 1 / x),
        (STANDARD, lambda x: 1 / (x - 0.3) ** 2),
        (STANDARD, np.log),
        (STANDARD, lambda x: np.exp(200 * x)),
        (Uniform(0, 1), lambda x: 1 / (1 - x)),
        (Uniform(1, 2), lambda x: 1 / (x - 1)),
    ],
)
def test_expectations_that_do_not_exist_or_overflow_are_refused(distribution, function):
    with pytest.raises((UndefinedError, LimitError), match="expectation"):
        distribution.expect(function)


@pytest.mark.parametrize("distribution", [Gamma(0.01, 1), InverseGamma(0.01, 1)])
def test_an_expectation_that_lies_beyond_the_floats_is_refused(distribution):
    with pytest.raises(LimitError, match="floating point"):
        distribution.expect(np.log)


def test_total_probability():
    assert Gamma(3, 2).total_probability(lambda rate: np.exp(-rate)) == close(8 / 27)
    assert 1 - 1e-15 < Normal(0, 1).total_probability(lambda x: 1.0) <= 1
    with pytest.raises(ParameterError, match="between 0 and 1"):
        Uniform(0, 2).total_probability(lambda x: x)


def test_a_function_of_the_wrong_shape_is_refused():
    with pytest.raises(ParameterError, match="one value for each point"):
        STANDARD.expect(lambda x: np.stack([x, x], axis=-1))
