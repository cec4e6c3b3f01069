"""Saving a fit and opening it again. docs/saved-format.md describes the format."""

from __future__ import annotations

import copy
import os
import sys
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from pseudocount.core import archive, binding
from pseudocount.core.encoding import Decoder, Encoder, own_subclasses
from pseudocount.core.files import DataFile
from pseudocount.core.fit import Fit
from pseudocount.core.likelihood import OwnFit, OwnLikelihood
from pseudocount.core.model import Model
from pseudocount.core.pooling import pooled, with_pooling
from pseudocount.distributions.base import Distribution
from pseudocount.engines.integration.integrate import Effort
from pseudocount.engines.solution import Points, Solution
from pseudocount.errors import DataError, ParameterError, PseudocountWarning
from pseudocount.tables import Groups, Table

#: The engines whose results are computed again on opening. Any other's are stored.
EXACT = ("conjugate", "enumerate", "fixed", "pool")

Section = Mapping[str, Any]

_SECTIONS = ("model", "table", "reading", "results")
_PLACES = {"given": "a prior", "defaults": "a default prior", "priors": "a prior"}


def _sections(fit: Fit) -> dict[str, Section]:
    declared, table = fit._declared, fit._table
    total = fit._total()[0]  # Some groups of a pooled fit have none, and cannot be saved.
    for name, value in vars(fit.model).items():
        if name not in (
            "priors",
            "labels",
            "parameters",
            "_levels",
            "_pooling",
        ) and value is not vars(declared).get(name):
            raise ParameterError(f"cannot save {fit.model}: fitting changed its {name!r}")
    defaults = {k: v for k, v in declared.priors.items() if k not in declared._given}
    return {
        "model": {
            "name": declared.name,
            "built_in": type(declared) in own_subclasses(Model),
            "parameters": list(type(declared).parameters),
            "given": dict(sorted(declared._given.items())),
            "options": declared.settings,
            "defaults": {k: v for k, v in defaults.items() if not callable(v)},
            "priors": fit.model.priors,
            "labels": fit.model.labels,
            "levels": fit.model._levels,
            "effort": vars(declared._effort),
            **({"pooling": declared._pooling} if declared._pooling else {}),
        },
        "table": {
            "by": list(table.groups.names),
            "groups": list(table.groups.columns),
            "index": table.index.astype(np.int64),
            "values": dict(sorted(table.values.items())),
            "notices": list(table.notices),
            "settled": {k: _in_order(v) for k, v in sorted(table.settled.items())},
            "backend": table.backend,
        },
        "reading": {
            "arguments": dict(sorted(fit._arguments.items())),
            "files": [[file.name, file.size, file.sha256()] for file in fit._files],
        },
        "results": {
            "engine": fit.engine,
            "n": fit._n,
            "log_evidence": total if declared._pooling else fit._log_evidence,
            "solution": None if fit.engine in EXACT and declared.columns else fit._solution,
        },
    }


def _in_order(value: Any) -> Any:
    return dict(sorted(value.items())) if isinstance(value, Mapping) else value


def save(fit: Fit, path: str | os.PathLike[str]) -> None:
    """Write a fit, or leave the path as it was."""
    if Path(os.path.expanduser(path)).resolve() in (file.path for file in fit._files):
        raise ParameterError(f"{path} holds the data of this fit; save it to another file")
    encoder = Encoder()
    manifest: dict[str, Any] = {"pseudocount": sys.modules["pseudocount"].__version__}
    for name, section in _sections(fit).items():
        manifest[name] = {
            key: encoder.encode(value, f"{_PLACES.get(key, f'the {key}')} of this fit")
            for key, value in section.items()
        }
    archive.write(path, manifest, encoder.arrays)


def _require(condition: Any, problem: str) -> None:
    if not condition:
        raise ValueError(problem)


def _all_text(items: Any) -> bool:
    return isinstance(items, list) and set(map(type, items)) <= {str}


def _table(saved: Section) -> Table:
    _require(_all_text(saved["by"]) and _all_text(saved["notices"]), "a name is not text")
    groups = Groups(tuple(saved["by"]), tuple(saved["groups"]))
    shapes = [column.shape for column in groups.columns]
    _require(shapes == [(len(groups),)] * len(groups.names), "the groups' columns do not match")
    _require(len(set(groups.labels)) == len(groups), "a group occurs twice")
    index = np.asarray(saved["index"]).astype(np.intp, casting="same_kind")
    steps = np.diff(index, prepend=0, append=len(groups) - 1) if index.size else index
    _require(index.ndim == 1 and (steps >= 0).all(), "the rows do not follow the groups")
    values = {role: column.copy() for role, column in saved["values"].items()}
    _require(all(v.shape[0] == len(index) for v in values.values()), "columns differ in length")
    _require(saved["backend"] in ("polars", "pandas", "pyarrow"), "the kind of frame is unknown")
    notices, settled = tuple(saved["notices"]), dict(saved["settled"])
    return Table(groups, index, values, notices, saved["backend"], settled)


def _chosen(path: Any, saved: Section, model: Any) -> Any:
    """The class or instance that the file's model is rebuilt from."""
    name = saved["name"]
    if isinstance(model, list):  # the user's own classes, of which a built-in model needs none
        fitting = [cls for cls in model if cls.name == name] or model[:1]
        if len(fitting) > 1:
            raise ParameterError(f"several of those models are called {name!r}; give only one")
        model = fitting[0] if fitting and not saved["built_in"] else None
    if model is None:
        model = {cls.name: cls for cls in own_subclasses(Model)}.get(name)
        if not saved["built_in"]:
            raise DataError(
                f"{path} is a fit of {name!r}, which is not a built-in model. A saved fit holds no "
                "code, so name yours: --model my_model.py, or pc.load(path, model=TheClass)"
            )
        if model is None:
            raise DataError(f"{path} needs the model {name!r}, which this release lacks. Upgrade.")
    if not issubclass(model if isinstance(model, type) else type(model), Model):
        raise ParameterError(f"model must be a subclass of Model or an instance, not {model!r}")
    kind: Any = model if isinstance(model, type) else type(model)
    # A built-in model may have gained parameters since, behind options that were not there.
    same = saved["built_in"] or set(kind.parameters) == set(saved["parameters"])
    if getattr(model, "name", None) != name or not same:
        raise DataError(
            f"{path} is a fit of {name!r} ({', '.join(saved['parameters'])}), not of "
            f"{getattr(model, 'name', None)!r} ({', '.join(model.parameters)}). Give the model "
            "that was fitted."
        )
    return model


def _models(model: Any, saved: Section) -> tuple[Model, Model]:
    """The model as it was declared, and as it was used."""
    if model is OwnLikelihood:
        declared = OwnLikelihood(None, saved["given"])
    elif isinstance(model, type):
        declared = model(**saved["given"], **saved["options"])
    else:
        declared = copy.copy(model)
    # Today's defaults stand only where the saved ones were functions of the data.
    priors = {**saved["defaults"], **saved["given"]}
    if priors.keys() <= declared.parameters.keys():
        priors = {k: p.default for k, p in declared.parameters.items()} | priors
    declared._given, declared.priors = saved["given"], declared._checked(priors)
    declared.settings = {**declared.settings, **saved["options"]}
    declared._effort = Effort(**saved.get("effort", {}))
    bound = binding.with_levels(copy.copy(declared), saved.get("levels", {}))
    bound.labels, bound.priors = dict(saved["labels"]), dict(saved["priors"])
    bound._checked(bound.priors)  # Its result is not kept: it would normalise shares again.
    return declared, bound


def _check_solution(solution: Solution, model: Model, size: int) -> None:
    _require(isinstance(solution, Solution), "it has no results")
    each = ["log_evidence", "error", "defined", "reliable", "notes"]
    shapes = [getattr(solution, name).shape for name in each]
    shapes += [v.shape[:1] for v in (*solution.ml.values(), *solution.map.values())]
    shapes += [marginal.batch_shape for marginal in solution.marginals.values()]
    joint = solution.joint
    if isinstance(joint, Points):
        weights = joint.log_weights.shape
        matched = all(v.shape[: len(weights)] == weights for v in joint.values.values())
        _require(matched, "the points do not match their weights")
        shapes.append(weights[:-1])
    elif isinstance(joint, Distribution):
        shapes.append(joint.batch_shape[:1])
    _require(set(shapes) == {(size,)}, "the results do not match the groups")
    free = model.parameters.keys() - model._fixed.keys()
    _require(free <= solution.marginals.keys() or not solution.defined.any(), "a result is missing")


def _same_likelihood(fit: Fit) -> bool:
    """Whether a user's class still gives the likelihood that was stored, at one group's maximum."""
    solution, model = fit._solution, fit.model
    if solution.peak is None or not model.columns:
        return True
    ml = {name: solution.ml[name] for name in model._free}
    known = np.all([np.isfinite(v.reshape(len(v), -1)).all(axis=1) for v in ml.values()], axis=0)
    at = np.flatnonzero(known & solution.reliable)[:1]
    if not len(at):
        return True
    now = model._log_kernel({name: v[at] for name, v in ml.items()}, fit._take(at)._table)
    return bool(np.allclose(now, solution.peak[at], 1e-6, 1e-3))


def load(
    path: str | os.PathLike[str], model: type[Model] | Model | list[type[Model]] | None = None
) -> Fit:
    """Open a fit that `Fit.save` wrote, in this release or an earlier one.

    A file holds no code, so a fit of your own model needs `model`: its class or an instance. The
    priors and options are always those of the file.

    >>> import pathlib, tempfile
    >>> import pseudocount as pc
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "coin.fit")
    ...     pc.models.Proportion().fit([1, 1, 0]).save(path)
    ...     pc.load(path).update([1]).posterior["theta"]
    Beta(4, 2)
    """
    manifest, arrays = archive.read(path)
    with archive.damage_reported(path):
        decode = Decoder(arrays).decode
        described, rows, reading, results = (
            {key: decode(node) for key, node in manifest[name].items()} for name in _SECTIONS
        )
        names = [described["name"], *described["parameters"]]
        _require(_all_text(names) and "built_in" in described, "it names no model")
    model = _chosen(path, described, model)
    with archive.damage_reported(path):
        table = _table(rows)
        declared, bound = _models(model, described)
        exact = results["engine"] in EXACT and bool(bound.columns)
        files = tuple(DataFile(str(k), int(size), _sha256=s) for k, size, s in reading["files"])
        arguments = dict(reading["arguments"])
        if pooling := described.get("pooling"):
            declared = with_pooling(declared, pooling["priors"], pooling["empirical"])
            fit: Fit = pooled(declared, table, arguments, files)
            evidence: Any = fit._total()[0]
        else:
            solution = bound._solve(table) if exact else results["solution"]
            _check_solution(solution, bound, len(table.groups))
            kind = OwnFit if isinstance(bound, OwnLikelihood) else Fit
            fit = kind(bound, declared, table, solution, arguments, files)
            evidence = fit._log_evidence
        _require(np.array_equal(fit._n, results["n"]), "the counts do not match the table")
        same = np.allclose(evidence, results["log_evidence"], 1e-9, 1e-6, equal_nan=True)
    if not (same and (described["built_in"] or _same_likelihood(fit))):
        warnings.warn(
            f"{path}: the evidence is not what pseudocount {manifest.get('pseudocount')} saved, so "
            "the model's code or the file has changed since. Fit the data again to be sure",
            PseudocountWarning,
            stacklevel=2,
        )
    fit._warn()
    return fit
