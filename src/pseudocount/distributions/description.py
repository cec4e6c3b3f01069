"""The few numbers that describe a distribution, and its table in a notebook."""

from typing import Any

import numpy as np

from pseudocount.display import notebook
from pseudocount.distributions.base import Distribution, Univariate, checked_mass
from pseudocount.distributions.families.finite import Finite
from pseudocount.distributions.numerics.probe import flattened
from pseudocount.errors import PseudocountError, UndefinedError
from pseudocount.special.logs import Array

STATISTICS = ("mean", "sd", "median", "eti_low", "eti_high", "hdi_low", "hdi_high")


def is_vector(belief: Distribution) -> bool:
    """Whether its values are vectors, as those of a Dirichlet or a mixture of them are."""
    return not isinstance(belief, Univariate) or bool(belief._event_shape)


def has_numbers(belief: Distribution) -> bool:
    """Whether its values are numbers, and not labels."""
    return not isinstance(belief, Finite) or belief._numbers is not None


def describe(belief: Any, mass: float) -> dict[str, Array]:
    """The `STATISTICS` of a distribution, or of each part of a vector."""
    if is_vector(belief):
        belief = belief.marginals()
    try:
        belief.support()
    except UndefinedError:  # labels that are not numbers
        return dict.fromkeys(STATISTICS, np.full(belief.batch_shape, np.nan))
    hdi = belief._call(belief._hdi, checked_mass(mass))
    values = belief.mean(), belief.std(), belief.median(), *belief.interval(mass), *hdi
    shape = belief.batch_shape
    return {k: np.full(shape, v, dtype=float) for k, v in zip(STATISTICS, values, strict=True)}


def intervals(mass: float) -> str:
    """What the columns eti and hdi hold."""
    return f"{100 * mass:g}% intervals: equal-tailed (eti) and highest-density (hdi)"


def _parts(belief: Distribution) -> dict[str, Array]:
    """Columns that broadcast to (members, rows for each)."""
    if isinstance(belief, Finite):
        values = np.array([str(label) for label in belief.labels], dtype=object)
        return {"value": values, "log_probability": belief.log_weights}
    if not is_vector(belief):
        return {k: v[:, None] for k, v in describe(belief, 0.95).items()}
    if hasattr(belief, "marginal"):
        names = np.array(["mu", "variance"], dtype=object)
        each = [describe(belief.marginal(name), 0.95) for name in names]
        return {"part": names, **{k: np.stack([e[k] for e in each], axis=-1) for k in STATISTICS}}
    found = describe(belief, 0.95)
    return {"part": np.arange(found["mean"].shape[-1]), **found}


def html(belief: Distribution) -> str | None:
    """A table of the first members of a batch; none where there is nothing to describe."""
    size = int(np.prod(belief.batch_shape))
    if not size or not np.all(belief.proper):
        return None
    first = np.arange(min(size, notebook.MAX_ROWS))
    try:
        wide = _parts(flattened(belief, first))
    except PseudocountError:  # a notebook then shows the repr
        return None
    if belief.batch_shape:
        places = zip(*np.unravel_index(first, belief.batch_shape), strict=True)
        wide = {"index": np.array([[", ".join(map(str, at))] for at in places]), **wide}
    columns = dict(zip(wide, (v.ravel() for v in np.broadcast_arrays(*wide.values())), strict=True))
    rows = len(next(iter(columns.values()))) // len(first) * size
    heading = [repr(belief), *[intervals(0.95)] * ("mean" in columns)]
    return notebook.table(columns, heading, total=rows)
