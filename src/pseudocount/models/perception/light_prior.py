"""An observer's prior over the direction of light."""

import numpy as np
from scipy import special

from pseudocount.core.declare.declarations import Input, Parameter, Values
from pseudocount.core.hooks import Specialisation
from pseudocount.core.model import Model
from pseudocount.distributions import Bernoulli, Beta, LogNormal, Uniform
from pseudocount.errors import DataError
from pseudocount.tables import Table

_TURN_IN_RADIANS = 6.3  # rounded up, as a file may have it


class LightPrior(Model):
    """Where a person assumes that light comes from, by which shaded shapes look convex.

    A shape whose bright side faces `orientation` is either convex and lit from there, or concave
    and lit from the opposite side. The observer has a von Mises prior over the light, and answers
    convex with its posterior probability, apart from lapses: P = lapse / 2 + (1 - lapse) Q, where
    logit(Q) = 2 concentration cos(orientation - direction) + logit(bias). Angles are in degrees.
    The task is that of Adams (2007), Journal of Vision 7(11), 11.

    >>> from pseudocount.models import LightPrior
    >>> convex, angles = [19, 14, 4, 1, 1, 6, 16, 19], range(0, 360, 45)
    >>> fit = LightPrior().fit(convex, trials=20, orientation=list(angles))
    >>> round(fit.map["direction"])
    -28
    """

    parameters = {
        "direction": Parameter(
            Uniform(-180, 180),
            "The most likely direction of the light, in degrees, with the zero and the sense of "
            "the orientations. By default any is as likely as another.",
            period=360,
        ),
        "concentration": Parameter(
            LogNormal(0.5, 1),
            "The strength of the prior over the light: the von Mises kappa. The default is 95% "
            "sure of 0.23 to 12.",
            low=0,
        ),
        "bias": Parameter(
            Beta(2, 2), "The prior probability of convex; 0.5 is no bias.", low=0, high=1
        ),
        "lapse": Parameter(Beta(1, 10), "The share of answers given at random.", low=0, high=1),
    }
    columns = {
        "outcome": Input("binary", "Whether the shape was judged convex."),
        "orientation": Input(
            "number", "The direction that the bright side faces, in degrees; usually 0 is up."
        ),
    }

    def response(self, parameters: Values, stimulus: Values) -> Bernoulli:
        angle, light = np.radians(stimulus["orientation"]), np.radians(parameters["direction"])
        facing = np.cos(angle) * np.cos(light) + np.sin(angle) * np.sin(light)
        seen = Bernoulli.from_logit(
            2 * parameters["concentration"] * facing + special.logit(parameters["bias"])
        )
        with np.errstate(divide="ignore"):
            random, attentive = np.log(parameters["lapse"] / 2), np.log1p(-parameters["lapse"])
        return Bernoulli._of_logs(
            log_p=np.logaddexp(random, attentive + seen.log_p),
            log_q=np.logaddexp(random, attentive + seen.log_q),
        )

    def example(self) -> Values:
        """Orientations 15 degrees apart, with each shown eight times."""
        return {"orientation": np.tile(np.arange(0.0, 360, 15), 8)}

    def _pc_specialisation(self) -> Specialisation:
        return Specialisation(checks=[_require_degrees])


def _require_degrees(table: Table) -> None:
    angles = np.unique(table.values["orientation"])
    if table.values["trials"].any() and len(angles) > 2 and np.abs(angles).max() < _TURN_IN_RADIANS:
        raise DataError(
            f"the orientations run only from {angles[0]:.3g} to {angles[-1]:.3g}, which looks "
            "like radians or codes; give them in degrees"
        )
