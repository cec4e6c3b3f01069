"""Open saved fits in a new process, and report what they hold as JSON.

Before each file the process forgets the package and imports it again. So no file is helped by a
class that an earlier one brought in, and only the first pays for importing SciPy.
"""

import json
import subprocess
import sys
import warnings
from functools import cache
from importlib.machinery import SourceFileLoader
from pathlib import Path

import numpy as np


def spread_model(pc):
    """The user's model of own-model.fit: measurements about a mean that differs by cue."""

    class Spread(pc.Model):
        parameters = {
            "mu": pc.Parameter(pc.Normal(0, 2), each="cue"),
            "sigma": pc.Parameter(1, low=0),
        }
        columns = {"outcome": pc.Input("number"), "cue": pc.Input("label")}

        def response(self, parameters, stimulus):
            return pc.Normal(parameters["mu"], parameters["sigma"])

    return Spread


def _contents(path):
    for name in [name for name in sys.modules if name.partition(".")[0] == "pseudocount"]:
        del sys.modules[name]
    import pseudocount as pc

    with warnings.catch_warnings(action="error", category=pc.PseudocountWarning):
        fit = pc.load(path, spread_model(pc) if Path(path).stem == "own-model" else None)
    found = {
        "model": repr(fit.model),
        "engine": fit.engine,
        "groups": fit.groups,
        "n": fit.n,
        "log_evidence": fit.log_evidence,
    }
    held = {name for name, prior in fit.model.priors.items() if isinstance(prior, np.ndarray)}
    found["means"] = {k: belief.mean() for k, belief in fit.posterior.items() if k not in held}
    best = {name: value for name, value in fit.ml.items() if name in fit.model.parameters}
    single_peak = all(np.isfinite(value).all() for value in best.values())
    if fit.engine == "integrate" and fit.model.columns and single_peak:
        # The first is stored, and the second is computed from the stored data.
        found["peaks"] = [fit.max_log_likelihood, fit.log_likelihood(**best)]
    return found


def opened(paths):
    """For each path, what the file holds, or the "failure" to open it."""
    command = [sys.executable, __file__, *map(str, paths)]
    done = subprocess.run(command, stdout=subprocess.PIPE, check=True)
    return dict(zip(paths, json.loads(done.stdout), strict=True))


if __name__ == "__main__":
    # Where no bytecode is written, each module would otherwise be compiled again for each file.
    SourceFileLoader.get_code = cache(SourceFileLoader.get_code)
    results = []
    for argument in sys.argv[1:]:
        try:
            results.append(_contents(argument))
        except Exception as error:
            results.append({"failure": repr(error)})
    print(json.dumps(results, default=lambda array: array.tolist()))
