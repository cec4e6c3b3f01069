"""Which class last wrote each of a model's hooks, and so which of them can still be trusted."""

import math
from collections.abc import Mapping

#: The hooks that give the likelihood of rows.
ROW_HOOKS = ("response", "prepare", "log_likelihood")


def _namespaces(model: object) -> list[Mapping[str, object]]:
    return [vars(model), *map(vars, type(model).__mro__)]


def _is_ours(names: Mapping[str, object], package: str = "pseudocount.") -> bool:
    return str(names.get("__module__")).startswith(package)


def age(model: object, *hooks: str) -> float:
    """How many classes back any of these was last defined."""
    found = (i for i, names in enumerate(_namespaces(model)) if names.keys() & hooks)
    return next(found, math.inf)


def age_of_change(model: object, *hooks: str) -> float:
    """The same where a user changed one: that of a built-in model, or an earlier one of theirs."""
    each = _namespaces(model)
    built_in = any(_is_ours(names, "pseudocount.models.") for names in each)
    own = [(i, names.keys() & hooks) for i, names in enumerate(each) if not _is_ours(names)]
    for i, written in own:
        if written and (built_in or any(written & older for j, older in own if j > i)):
            return i
    return math.inf


def by_user(model: object, hook: str) -> bool:
    """Whether the model's hook is a user's."""
    return not _is_ours(next(names for names in _namespaces(model) if hook in names))


def built_in_parameters(model: object) -> set[str]:
    """The parameters that it has from built-in models."""
    ours = [names for names in _namespaces(model) if _is_ours(names, "pseudocount.models.")]
    return {k for names in ours if isinstance(own := names.get("parameters"), dict) for k in own}
