import counts_reference as ref
import numpy as np
import pytest

from pseudocount.distributions.families.dirichlet import Dirichlet
from pseudocount.errors import LimitError, ParameterError, UndefinedError


@pytest.mark.parametrize(
    ("x", "alpha"),
    [
        ([0.2, 0.3, 0.5], [2, 3, 4]),
        ([1e-300, 0.5, 0.5], [1e-4, 1e-4, 1e-4]),
        ([0.1 + 1e-8, 0.2 - 1e-8, 0.7], [1e14 + 0.5, 2e14, 7e14]),
        ([1 - 1e-15, 1e-15], [1e15, 0.5]),
    ],
)
def test_log_density(x, alpha):
    assert abs(Dirichlet(alpha).logpdf(x) - ref.dirichlet(x, alpha)) < 1e-12


def test_faces_and_points_outside():
    on_face = Dirichlet([[1, 2, 1], [2, 2, 1], [0.5, 2, 1]]).pdf([0, 0.5, 0.5])
    assert on_face == pytest.approx([3, 0, np.inf])
    assert Dirichlet([2, 2]).pdf([[0.5, 0.6], [-0.5, 1.5], [np.inf, 0]]).tolist() == [0, 0, 0]


def test_a_zero_count_leaves_no_mode():
    posterior = Dirichlet([3.5, 0.5, 2.5])
    assert posterior.mean() == pytest.approx([7 / 13, 1 / 13, 5 / 13], rel=1e-14)
    assert np.isnan(posterior.mode()).all()


def test_modes():
    modes = Dirichlet([[1, 1, 1], [1, 2, 4]]).mode()
    np.testing.assert_array_equal(modes, [[np.nan] * 3, [0, 0.25, 0.75]])


def test_tiny_shapes_give_draws():
    draws = Dirichlet([1e-4] * 4).sample(5000)
    assert draws.sum(axis=-1) == pytest.approx(1)
    assert draws.mean(axis=0) == pytest.approx([0.25] * 4, abs=0.025)


def test_marginals():
    assert Dirichlet([1e15, 1e-3, 1e-3]).marginals().beta[0] == 2e-3
    assert Dirichlet([1100000, 1100000]).var() == pytest.approx(1.13636311983494553e-7, rel=1e-13)
    flat = Dirichlet(np.ones(100_000))
    assert flat.median() == pytest.approx(-np.expm1(np.log(0.5) / 99_999), rel=1e-10)
    assert Dirichlet([1, 1, 1]).hdi(0.75)[1] == pytest.approx([0.5] * 3)
    assert Dirichlet([1, 3]).to_scipy().mean() == pytest.approx([0.25, 0.75])


def test_zeros_make_an_improper_prior():
    prior = Dirichlet([[0, 1], [1, 1]])
    assert prior.proper.tolist() == [False, True]
    for method in (prior.mean, prior.median, prior.sample):
        with pytest.raises(UndefinedError, match="improper"):
            method()


@pytest.mark.parametrize(
    "alpha", [[0.5, 0.5], [0.5, 3, 1], [1e9, 2e9, 5], [1, 1, 1, 1], [2, 3, 1, 4, 2]]
)
def test_expectation_of_a_function_with_a_pole(alpha):
    a, total = alpha[-1], sum(alpha)
    exact = alpha[0] / total * (ref.mp.digamma(a) - ref.mp.digamma(total + 1))
    value = Dirichlet(alpha).expect(lambda x: x[..., 0] * np.log(x[..., -1]))
    assert ref.relative_error(value, exact) < 1e-9


def test_expectation_over_a_batch_and_of_a_jump():
    product = Dirichlet([[1, 1, 1], [2, 3, 5]]).expect(lambda x: x[..., 0] * x[..., 1])
    assert product == pytest.approx([1 / 12, 6 / 110], rel=1e-9)
    assert Dirichlet([2, 1]).total_probability(lambda x: x[..., 0] < 0.3) == pytest.approx(0.09)


@pytest.mark.parametrize(
    ("alpha", "function"),
    [
        ([1, 1], lambda x: 1 / x[..., 0]),
        ([1, 1, 1], lambda x: 1 / x[..., 0]),
        ([1, 1, 1], lambda x: x[..., 0] > 0.99),
        ([1e-4, 1], lambda x: np.log(x[..., 0])),
        ([1] * 6, lambda x: x[..., 0]),
    ],
)
def test_expectation_refuses_what_it_cannot_reach(alpha, function):
    with pytest.raises(LimitError):
        Dirichlet(alpha).expect(function)


@pytest.mark.parametrize("alpha", [1, [1], [1, -1], [1, np.inf]])
def test_bad_parameters(alpha):
    with pytest.raises(ParameterError):
        Dirichlet(alpha)
