import pytest
from gamma_reference import close, mp

import pseudocount as pc
from pseudocount.core.fit.events import Event

COIN = pc.Binomial(10, 0.5)
SPIKE = pc.Mixture([0.5, pc.Uniform(0, 1)])


@pytest.mark.parametrize(
    ("belief", "text", "chance"),
    [
        *[(COIN, text, 56 / 1024) for text in (">=8", ">7", "<3", "<=2.5", "8..10", (0, 2))],
        (COIN, "10", 1 / 1024),
        (COIN, "!=10", 1023 / 1024),
        (COIN, "2.5", 0),
        (COIN, ">=0", 1),
        (SPIKE, "=0.5", 0.5),
        (SPIKE, ">0.5", 0.25),
        (SPIKE, "0.5..0.75", 0.625),
        (pc.Normal(0, 1), "-1..2", mp.ncdf(2) - mp.ncdf(-1)),
        (pc.Normal(0, 1), "<-9", mp.ncdf(-9)),
        (pc.Normal(0, 1), "-9..9", 1 - 2 * mp.ncdf(-9)),
        (pc.Normal(0, 1), (1, 1 + 2**-40), mp.ncdf(1 + 2**-40) - mp.ncdf(1)),
        (pc.Poisson(1e-12), "0", mp.exp(-1e-12)),
    ],
)
def test_both_chances_keep_their_digits(belief, text, chance):
    happens, fails = Event.of(text).log_probabilities(belief)
    assert (happens, fails) == (close(mp.log(chance)), close(mp.log1p(-chance)))


def test_a_range_far_past_underflow():
    happens, _ = Event.of("100..101").log_probabilities(pc.Normal(0, 1))
    assert happens == close(mp.log(mp.ncdf(-100) - mp.ncdf(-101)))


@pytest.mark.parametrize("text", ["", "many", "7..3", "nan", "1..2..3", "0...5", (1, 2, 3), None])
def test_what_is_no_event_is_refused(text):
    with pytest.raises(pc.ParameterError, match="cannot read"):
        Event.of(text)
