"""Reading a categorisation experiment: every coding of the outcome becomes the category chosen."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from pseudocount.core.reading.source import Source
from pseudocount.core.rows import distinct_labels, row_codes, take_rows, with_values
from pseudocount.errors import DataError, warn
from pseudocount.special.logs import Array
from pseudocount.tables import Table
from pseudocount.tables.spelling import label_key, listed, quoted

_TRUTH = {"true": 1.0, "false": 0.0, "yes": 1.0, "no": 0.0}


def as_count(label: str) -> float:
    """The count that a label spells, or NaN."""
    key = label_key(label)
    return float(key) if key.isascii() and key.isdigit() else _TRUTH.get(key, np.nan)


def read_choices(source: Source, named: str | None) -> Table:
    """Rows whose "outcome" is a trained category, chosen "trials" times.

    `named` is the category that the user says a count or a 1 stands for.
    """
    if source.options.success is not None:
        raise DataError(
            "`success` is not for this model. To say which category a count or a 1 stands for, "
            "use the model's option `counted`"
        )
    # A count can be checked against its own trials only while those are not yet summed.
    table = source.totals(keys=list(source.columns))
    values, earlier = dict(table.values), source.settled or {}
    repeats, trials = values.pop("rows"), values.get("trials", np.ones(len(table.index)))
    outcome = np.where(np.isnan(trials), "", values["outcome"].astype(str))
    if absent := repeats[outcome == ""].sum():
        notice = f"{absent:,.0f} rows have no outcome; only their stimulus is used"
        table = replace(table, notices=(*table.notices, notice))
    category = values["category"].astype(str)
    categories = _categories(np.append(category, earlier.get("categories", category[:0])))
    spelt, inverse = np.unique(outcome, return_inverse=True)
    by_key = {label_key(label): label for label in categories}
    labels = np.array([by_key.get(label_key(label), "") for label in spelt], dtype=str)[inverse]
    counts = np.array([as_count(label) for label in spelt])[inverse]
    answered, name = outcome != "", source.columns["outcome"].name
    trials = np.where(answered, trials, 0.0)
    values |= {"outcome": labels, "category": category, "trials": trials * repeats}
    table = replace(table, values=values, settled={**table.settled, "categories": [*categories]})

    if named is not None and label_key(named) not in by_key:
        raise DataError(f"counted is {quoted(named)}, but the categories are {listed(categories)}")
    counted = by_key[label_key(named)] if named is not None else None
    if counted is None and earlier.get("counted in") == name:
        counted = earlier["counted"]
    all_labels, all_counts = (labels != "")[answered].all(), ~np.isnan(counts[answered]).any()
    if all_labels and not (all_counts and counted is not None):
        if not earlier:
            _check_labels(table, name, categories, all_counts and not (counts > trials).any())
        return table
    if not all_counts:
        strange = outcome[answered & (labels == "") & np.isnan(counts)]
        stray = strange if len(strange) else outcome[answered & (labels == "")]
        raise DataError(
            f"{quoted(name)} holds {quoted(stray[0])}, which is not one of the trained categories, "
            f"{listed(categories)}. Outcomes are all categories, or all counts or 1/0 of one"
        )
    if len(categories) > 2:
        raise DataError(
            f"{quoted(name)} holds numbers, but counts and 1/0 need two categories and there are "
            f"{listed(categories)}. Give the category chosen; leave that of a test item empty"
        )
    for row in np.flatnonzero(counts > trials)[:1]:
        raise DataError(
            f"{quoted(name)} holds {quoted(outcome[row])}, which is neither one of the categories, "
            f"{listed(categories)}, nor a count out of {trials[row]:g}. Check `trials`"
        )
    hits = np.where(answered, counts, 0.0) * repeats
    if counted is None:
        counted = _assumed(table, name, categories, hits)
    return _split(table, name, counted, categories[categories[0] == counted], hits)


def _categories(trained: Array) -> tuple[str, ...]:
    categories = distinct_labels(trained)
    require_two(categories)
    keys = [label_key(label) for label in categories]
    if len(set(keys)) < len(keys):
        raise DataError(f"a category is spelt in two ways among {listed(categories)}; use one")
    return categories


def require_two(categories: Sequence[str]) -> None:
    """Refuse a design with no choice to make."""
    if len(categories) < 2:
        raise DataError(
            "the model needs exemplars of two or more categories, but `category` holds "
            f"{listed(categories) or 'none'}. Keep the rows of the trained stimuli"
        )


def _check_labels(table: Table, name: str, categories: Sequence[str], countable: bool) -> None:
    """Warn where reading the outcomes as the categories chosen may not be what was meant."""
    values = table.values
    items = row_codes([table.index, values["stimulus"]], len(table.index))[1]
    answers = row_codes([items, values["outcome"]], len(items))[0]
    tallied = len(answers) > len(np.unique(items))
    if countable and len(categories) == 2:
        hits = values["trials"] * (values["outcome"] == categories[0])
        like_counts = not tallied and (values["trials"] > 1).any()
        if like_counts or not _learnt(*_tally(table, categories, hits)):
            warn(
                f"{quoted(name)} was read as the category chosen. If it holds counts or 1/0 of one "
                "category, name that with `counted`"
            )
    unchosen = sorted(set(categories) - set(values["outcome"][values["trials"] > 0].tolist()))
    if unchosen and len(categories) > 2:
        warn(
            f"{listed(unchosen)} is taken as a trained category, but was never chosen. If it marks "
            "the test items, leave their category empty"
        )


def _tally(table: Table, categories: Sequence[str], hits: Array) -> tuple[Array, Array]:
    """The choices of the first category, and all choices, for the stimuli trained as each."""
    trained = np.equal.outer(np.array(categories), table.values["category"])
    return trained @ hits, trained @ table.values["trials"]


def _learnt(k: Array, n: Array) -> bool:
    """Whether each category's stimuli mostly get their own, two standard errors past guessing."""
    leads = (2 * k - n) * [1, -1]
    return bool((leads > 0).all() and leads.sum() > 2 * n.sum() ** 0.5)


def _assumed(table: Table, name: str, categories: Sequence[str], hits: Array) -> str:
    """The first category, with a warning unless the answers to trained stimuli bear that out."""
    if as_count(categories[0]) == 0:
        raise DataError(
            f"with the categories {listed(categories)}, it is unclear which one {quoted(name)} "
            "counts. Name it with `counted`"
        )
    k, n = _tally(table, categories, hits)
    if not _learnt(k, n):
        first, second = map(quoted, categories)
        warn(
            f"{quoted(name)} was taken to count choices of {first}, which gives {k[0]:,.0f} of "
            f"{n[0]:,.0f} for stimuli trained as {first} and {k[1]:,.0f} of {n[1]:,.0f} for "
            f"{second}. Name the category that it counts with `counted`; it cannot be accuracy"
        )
    return categories[0]


def _split(table: Table, name: str, counted: str, other: str, hits: Array) -> Table:
    """Each row as two: the choices of the counted category, and those of the other."""
    size = len(hits)
    trials = np.concatenate([hits, table.values["trials"] - hits])
    both = with_values(
        take_rows(table, np.tile(np.arange(size), 2)),
        {"outcome": np.repeat([counted, other], size), "trials": trials},
    )
    # A stimulus with no answers keeps a row, since it may be an exemplar.
    kept = (trials > 0) | np.append(table.values["trials"] == 0, np.zeros(size, dtype=bool))
    return replace(
        take_rows(both, kept),
        notices=(*table.notices, f"Read {quoted(name)} as choices of {quoted(counted)}."),
        settled={**table.settled, "counted": counted, "counted in": name},
    )
