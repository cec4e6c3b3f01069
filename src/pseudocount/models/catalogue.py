"""The models by their command-line names."""

import inspect

from pseudocount import models
from pseudocount.core.hooks import Declaration
from pseudocount.core.model import Model


def catalogue() -> dict[str, type[Model]]:
    """Every built-in model, by name."""
    classes = (v for v in vars(models).values() if isinstance(v, type) and issubclass(v, Model))
    return {cls.name: cls for cls in sorted(classes, key=lambda cls: cls.name)}


def manual(model: type[Declaration]) -> str:
    """A model's docstring without its Python example. The first line says what it is for."""
    return inspect.cleandoc(model.__doc__ or model.__name__).partition(">>>")[0].strip()
