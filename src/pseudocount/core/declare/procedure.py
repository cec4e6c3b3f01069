"""How a model is to be fitted: how hard the engine works, and whether the groups are pooled."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace

from pseudocount.core.declare.declarations import Values
from pseudocount.core.declare.priors import Prior
from pseudocount.distributions import Distribution
from pseudocount.engines.integration.integrate import Effort
from pseudocount.errors import ParameterError

#: The keywords of `fit` that are for the engine.
ENGINE_KEYWORDS = (*(one.name for one in fields(Effort)), "n_jobs")


@dataclass(frozen=True)
class Pooling:
    """The priors of the population: as the user gave them, or in a problem with the defaults."""

    priors: Mapping[str, Prior]
    #: Whether the population is held at its most likely values.
    empirical: bool

    @property
    def free(self) -> list[str]:
        """The hyperparameters that are not held at a value."""
        return [name for name, prior in self.priors.items() if isinstance(prior, Distribution)]


@dataclass(frozen=True)
class Procedure:
    """The keywords of `fit` that are about neither the model nor the data."""

    effort: Effort = field(default_factory=Effort)
    n_jobs: int | None = None
    pooling: Pooling | None = None

    def with_keywords(self, arguments: Values) -> tuple[Procedure, Values]:
        """The procedure as the engine's keywords change it, and the other keywords."""
        own = {k: v for k, v in arguments.items() if k in ENGINE_KEYWORDS and v is not None}
        n_jobs = own.pop("n_jobs", self.n_jobs)
        if n_jobs == 0 or not isinstance(n_jobs, int | None):
            raise ParameterError(f"n_jobs must be a number of workers, or -1, not {n_jobs!r}")
        others = {k: v for k, v in arguments.items() if k not in ENGINE_KEYWORDS}
        return replace(self, effort=replace(self.effort, **own), n_jobs=n_jobs), others
