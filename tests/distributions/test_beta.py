import beta_reference as reference
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from pseudocount.distributions.families.beta import Beta
from pseudocount.errors import LimitError, ParameterError, PseudocountWarning, UndefinedError

mp = reference.mp


@pytest.mark.parametrize(
    ("shapes", "method", "arguments", "expected"),
    [
        ((1000, 9090), "interval", [], [0.093353731538911401483, 0.10501284476401793829]),
        ((128582592654238, 524487685173266), "ppf", [0.025], 0.19688933504192657383),
        ((11, 1), "pdf", [1], 11),
        ((11, 1), "mode", [], 1),
        ((11, 1), "hdi", [], [0.76159580961914734092, 1]),
        ((9001, 1001), "logcdf", [0.5], -3685.4323517135719876),
        ((1001, 9001), "logsf", [0.5], -3685.4323517135719876),
        ((1100000, 1100000), "var", [], 1.1363631198349455296e-7),
        ((2, 1000000), "mode", [], 1e-6),
        ((2, 1000000), "hdi", [], [4.2363513219633865420e-8, 4.7651547132910361656e-6]),
        ((0.5, 0.5), "hdi_region", [], [[0, 0.46077045213607752748], [0.53922954786392247252, 1]]),
        ((0.5, 0.5), "modes", [], [0, 1]),
        ((3, 7), "mean", [], 0.3),
        ((1, 1), "mean", [], 0.5),
        ((1, 1), "interval", [], [0.025, 0.975]),
        ((1, 1), "hdi", [], [0.025, 0.975]),
        ((100.5, 9999999900.5), "mean", [], 1.0049999998995e-8),
        ((100.5, 9999999900.5), "interval", [], [8.18150141608287895e-9, 1.21077931609562073e-8]),
        ((1011, 1001), "mean", [], 0.50248508946322067594),
        ((1011, 1001), "mode", [], 0.50248756218905472637),
    ],
)
def test_known_values(shapes, method, arguments, expected):
    assert_allclose(getattr(Beta(*shapes), method)(*arguments), expected, rtol=1e-12)


def test_the_centre_of_equal_huge_shapes():
    value = Beta(10**13, 10**13).cdf(0.49999977)
    # Rounding the decimal 0.49999977 to a float alone moves this tail by 2e-10 of itself.
    assert_allclose(value, 0.0198343352315292656, rtol=1e-9)
    assert_allclose(value, float(reference.tails(0.49999977, 1e13, 1e13)[0]), rtol=1e-12)


@pytest.mark.parametrize("mass", [1e-6, 0.5, 0.95, 1 - 1e-9])
@pytest.mark.parametrize(
    ("a", "b"),
    [
        (2, 2),
        (1.1, 1.3),
        (1.05, 1e9),
        (1 + 1e-9, 1 + 2e-9),
        (3, 40),
        (1000, 9090),
        (4e4, 5),
        (31, 1e7),
        (1e9, 3e8),
        (1e15, 5e15),
    ],
)
def test_hdi_of_a_peaked_density(a, b, mass):
    low, high = Beta(a, b).hdi(mass)
    assert low <= Beta(a, b).mode() <= high
    assert_allclose((low, high), reference.level_set(low, high, mass, a, b), rtol=1e-10)


@pytest.mark.parametrize("excess", [2.3e-16, 1e-9, 1e-3])
@pytest.mark.parametrize("b", [2, 50, 1e9])
def test_hdi_of_a_shape_barely_above_one(excess, b):
    # The lower limit is under exp(-2000), so the upper one is a quantile.
    low, high = Beta(1 + excess, b).hdi()
    assert low == 0
    assert reference.is_quantile(high, 0.95, 1 + excess, b, 1e-10)
    assert_allclose(Beta(b, 1 + excess).hdi(), (1 - high, 1), rtol=1e-12)


@pytest.mark.parametrize(("a", "b"), [(1, 4), (0.5, 1), (0.01, 30), (1, 1e9)])
def test_a_monotone_density_has_its_mode_and_a_limit_on_the_boundary(a, b):
    low, high = Beta(a, b).hdi(0.9)
    assert (low, Beta(a, b).mode(), Beta(b, a).modes()) == (0, 0, [1])
    assert reference.is_quantile(high, 0.9, a, b, 1e-10)
    assert_allclose(Beta(b, a).hdi(0.9), (1 - high, 1), rtol=1e-12)


@pytest.mark.parametrize(("a", "b"), [(0.3, 0.6), (0.9, 0.95), (0.01, 0.02)])
def test_a_u_shaped_density_has_a_region_in_two_pieces(a, b):
    (zero, left), (right, one) = Beta(a, b).hdi_region(0.95)
    assert (zero, one) == (0, 1)
    assert_allclose((left, right), reference.level_set(left, right, 0.05, a, b), rtol=1e-10)
    with pytest.raises(UndefinedError, match="pieces"):
        Beta(a, b).hdi()


def test_an_array_of_every_kind_of_shape():
    mixed = Beta([0.5, 1, 1, 5, 3], [0.5, 1, 5, 1, 5])
    assert_array_equal(mixed.mode(), [np.nan, np.nan, 0, 1, 1 / 3])
    with pytest.warns(PseudocountWarning, match="pieces"):
        limits = np.transpose(mixed.hdi())
    assert_allclose(limits, [(np.nan, np.nan), *(one.hdi() for one in mixed[1:])], rtol=1e-13)


def test_modes_are_refused_where_they_cannot_be_listed():
    with pytest.raises(UndefinedError, match="flat"):
        Beta(1, 1).modes()
    with pytest.raises(ParameterError, match="one distribution"):
        Beta([2, 3], 2).modes()


def test_from_pseudocounts():
    assert Beta.from_pseudocounts([1000, -0.5], 0) == Beta([1001, 0.5], 1)
    with pytest.raises(ParameterError, match="failures must be above -1"):
        Beta.from_pseudocounts(2, -1)


@pytest.mark.parametrize("bad", [-1, np.nan, np.inf, "many", [1, -2]])
def test_bad_shapes_are_refused(bad):
    with pytest.raises(ParameterError, match="alpha"):
        Beta(bad, 1)


def test_shapes_have_a_limit():
    with pytest.raises(LimitError, match="beta"):
        Beta(1, 1e16)


@pytest.mark.parametrize("method", ["mean", "mode", "modes", "median", "hdi", "sample"])
def test_a_shape_of_zero_is_improper(method):
    assert_array_equal(Beta([0, 10, 3], [0, 0, 7]).proper, [False, False, True])
    with pytest.raises(UndefinedError, match="improper"):
        getattr(Beta(10, 0), method)()


@pytest.mark.parametrize(("a", "b"), [(0.5, 0.5), (4, 8), (1e9, 3e9)])
def test_expectations(a, b):
    assert_allclose(Beta(a, b).expect(np.log), float(mp.digamma(a) - mp.digamma(a + b)), rtol=1e-9)


def test_the_chance_of_ten_more_heads():
    chance = Beta([1, 101], [1, 101]).total_probability(lambda theta: theta**10)
    assert_allclose(chance, [1 / 11, 0.0012081854947921382365], rtol=1e-10)


def test_samples_follow_the_distribution_and_the_seed():
    belief = Beta([1e-4, 2, 1e12], [3e-4, 6, 3e12])
    draws = belief.sample(4000, seed=1)
    assert draws.shape == (4000, 3)
    assert (np.abs(draws.mean(axis=0) - 0.25) < 4 * belief.std() / np.sqrt(4000)).all()
    assert_array_equal(draws, belief.sample(4000, seed=1))


def test_to_scipy():
    assert_allclose(Beta(2, 6).to_scipy().mean(), 0.25)
