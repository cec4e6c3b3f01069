"""Where the results rest on an order of labels that nobody declared."""

import numpy as np

from pseudocount.core.declare.lineage import ROW_HOOKS, by_user
from pseudocount.core.declare.order import CATEGORIES, is_symmetric
from pseudocount.core.declare.priors import Prior, describe
from pseudocount.core.hooks import declared_order
from pseudocount.core.problem.problem import Problem
from pseudocount.core.rows import distinct_labels
from pseudocount.distributions.base import format_value


def _is_guessed(problem: Problem) -> bool:
    """Whether the outcome has labels that are in their order only by being sorted."""
    model = problem.model
    if not (model.columns and problem.outcome.labels) or by_user(model, "outcome_labels"):
        return False
    labels = problem.outcome.labels
    return not declared_order(model) and labels == distinct_labels(np.array(labels))


def matched_labels(problem: Problem, name: str, shares: Prior) -> str:
    """The labels that unequal shares were matched to, if their order is a guess."""
    labels = problem.parameters.labels.get(name)
    if labels and _is_guessed(problem) and labels == problem.outcome.labels:
        return "" if is_symmetric(shares) else format_value(np.array(labels))
    return ""


def order_notice(problem: Problem) -> str:
    """The order that was guessed, if another could give other results."""
    if not _is_guessed(problem):
        return ""
    model, priors = problem.model, problem.parameters.priors
    users = [f"{k} ~ {describe(v)}" for k, v in priors.items() if matched_labels(problem, k, v)]
    users += ["the response"] * any(by_user(model, hook) for hook in ROW_HOOKS)
    if not users:
        return ""
    *first, last = problem.outcome.labels
    order = ", ".join([*first[:20], *["..."] * (len(first) > 20), last])
    how = "--categories (categories= in Python)"
    if model.options.get("categories") is not CATEGORIES:
        how = "the model's outcome_labels"
    return (
        f"the entries of {' and '.join(users)} were matched to the labels in sorted order: "
        f"{order}. To declare the order, use {how}"
    )
