"""The Bayes factor of a fit against a null hypothesis."""

from dataclasses import replace
from typing import Any

from pseudocount.core.fit import Fit
from pseudocount.core.null import BayesFactor, against


def bayes_factor(fit: Fit, /, alternative: str = "two-sided", **null: Any) -> BayesFactor:
    """BF10 = P(data | H1) / P(data | H0), for each group.

    The null H0 holds the named parameters at values, `theta=0.5`, or keeps one inside a range,
    `theta=(0.45, 0.55)` or `theta="<=0.5"`. H1 is the fit's prior outside the null, or with
    `alternative` "greater" or "less", its part on that side. Other parameters keep their priors.

    >>> import pseudocount as pc
    >>> pc.bayes_factor(pc.models.Proportion().fit(1800, trials=2000), theta=0.5)
    BF10 = 8.36e+317, BF01 = 1.20e-318 (H1: theta ~ Beta(1, 1); H0: theta = 0.5)
    """
    result = against(fit, null, alternative)
    return replace(
        result, **{k: fit._shaped(getattr(result, k)) for k in ("log_bf10", "error", "note")}
    )
