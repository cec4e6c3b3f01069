"""A user's models, from a Python file that is named on the command line."""

import functools
import inspect
import linecache
import re
import runpy
import sys
import traceback
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import ParamSpec, TypeVar, get_args

from pseudocount.cli import guard
from pseudocount.core.declare.declarations import Input, Option, Parameter, unknown
from pseudocount.core.model import Model
from pseudocount.distributions import Distribution
from pseudocount.errors import ParameterError, PseudocountError
from pseudocount.tables.request import Kind

_WORD = re.compile(r"(.+\.py)(?::(.+))?", re.S)
# No module has this name, so the classes go to worker processes whole, and not by reference.
_MODULE = "<own model>"
_P = ParamSpec("_P")
_R = TypeVar("_R")


def names_file(word: str) -> bool:
    """Whether a word is like my_model.py or my_model.py:ClassName."""
    return bool(_WORD.fullmatch(word))


def _located(error: BaseException, path: str, otherwise: str = "") -> PseudocountError:
    """The error with the last line of the user's file that it came through."""
    if isinstance(error, PseudocountError) and str(error).startswith(path):
        return error
    place, source = otherwise, None
    for frame, line in traceback.walk_tb(error.__traceback__):
        # In a worker process the code has lost the name of its file, but its globals keep it.
        if frame.f_globals.get("__file__") == path:
            place, source = f", line {line}", linecache.getline(path, line)
    if isinstance(error, PseudocountError):
        kind, text = type(error), str(error)
    else:
        kind, text = ParameterError, f"{type(error).__name__}: {error}"
    if isinstance(error, SyntaxError) and error.filename == path:
        place, source, text = f", line {error.lineno}", error.text, f"SyntaxError: {error.msg}"
    return kind(f"{path}{place}: {text}" + (f"\n    {source.strip()}" if source else ""))


def _locating(function: Callable[_P, _R], path: str, otherwise: str = "") -> Callable[_P, _R]:
    """A function whose errors carry their line in the message, which survives a worker process."""
    responds = getattr(function, "__name__", "") == "response"

    @functools.wraps(function)
    def reported(*arguments: _P.args, **keywords: _P.kwargs) -> _R:
        try:
            result = function(*arguments, **keywords)
        except Exception as error:
            raise _located(error, path, otherwise) from None
        if responds and not isinstance(result, Distribution):
            raise ParameterError(
                f"{path}, line {function.__code__.co_firstlineno}: response must return a "
                f"distribution, such as pc.Bernoulli(p), not {type(result).__name__}"
            )
        return result

    return reported


def _require_declarations(model: type[Model], path: str) -> None:
    where = f"{path}: {model.__name__}"
    for name, kind in (("parameters", Parameter), ("columns", Input), ("options", Option)):
        declared = getattr(model, name)
        if not (isinstance(declared, dict) and all(isinstance(v, kind) for v in declared.values())):
            raise ParameterError(f"{where}.{name} must be like {{'x': pc.{kind.__name__}(...)}}")
        for key in (key for key in declared if not str(key).isidentifier()):
            raise ParameterError(f"{where}.{name} has {key!r}; use letters, digits and _ only")
    if "outcome" not in model.columns:
        raise ParameterError(f"{where} must declare a column 'outcome'")
    for column in (c for c in model.columns.values() if c.kind not in get_args(Kind)):
        raise ParameterError(f"{where}: {unknown('kind of column', column.kind, get_args(Kind))}")


def _watch(model: type[Model], path: str) -> None:
    """Make errors in the model's methods and default priors name their line in its file."""
    methods = {k: _locating(v, path) for k, v in vars(model).items() if inspect.isfunction(v)}
    # A response of the wrong shape fails only where it meets the data.
    hint = f", in what {model.__name__}.response returned, whose shape must be (values, rows)"
    if model.log_likelihood is Model.log_likelihood:
        methods["log_likelihood"] = _locating(Model.log_likelihood, path, hint)
    for name, method in methods.items():
        setattr(model, name, method)
    model.parameters = {
        name: replace(p, default=_locating(p.default, path)) if callable(p.default) else p
        for name, p in model.parameters.items()
    }


def models_in(word: str) -> list[type[Model]]:
    """The models that a file defines, or the one that follows its name. This runs the file."""
    match = _WORD.fullmatch(word)
    if not match:
        raise ParameterError(f"{word!r} must be a Python file, like my_model.py")
    path, wanted = str(Path(match[1]).expanduser()), match[2]
    if not Path(path).is_file():
        raise ParameterError(f"there is no file {path}")
    guard.reads(path)
    if (folder := str(Path(path).resolve().parent)) not in sys.path:
        sys.path.append(folder)  # for the modules beside it
    try:
        names = runpy.run_path(path, run_name=_MODULE)
    except (Exception, SystemExit) as error:
        raise _located(error, path) from None
    classes = dict.fromkeys(v for v in names.values() if isinstance(v, type))
    own = [cls for cls in classes if issubclass(cls, Model) and cls.__module__ == _MODULE]
    found = {cls.__name__: cls for cls in own if cls.response is not Model.response}
    if not found:
        raise ParameterError(f"{path} defines no subclass of pc.Model with a response method")
    if wanted and wanted not in found:
        raise unknown(f"model in {path}", wanted, found)
    chosen = [found[wanted]] if wanted else list(found.values())
    for model in chosen:
        _require_declarations(model, path)
        _watch(model, path)
    return chosen


def model_in(word: str) -> type[Model]:
    """The one model that a word names."""
    model, *others = models = models_in(word)
    if others:
        choices = ", ".join(f"{word}:{one.__name__}" for one in models)
        raise ParameterError(f"{word} defines several models; name one of {choices}")
    return model


def offered(words: list[str]) -> tuple[list[type[Model]], list[str]]:
    """The models of each `--model FILE.py`, with which saved fits may open, and the other words."""
    models, rest, remaining = [], [], iter(words)
    for word in remaining:
        name, equals, value = word.partition("=")
        if name == "--model":
            models += models_in(value if equals else next(remaining, ""))
        else:
            rest.append(word)
    return models, rest
