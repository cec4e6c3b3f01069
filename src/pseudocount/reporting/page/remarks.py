"""The warnings and notes of a fit, each once, with the groups that it is about."""

from collections import Counter

import numpy as np

from pseudocount.core.fit import Fit
from pseudocount.core.pooling import DEPENDENT
from pseudocount.reporting.page.wording import count, group, label
from pseudocount.special.logs import Array
from pseudocount.tables import Groups

#: The most different remarks of one kind. Notes that hold numbers can differ in every group.
MOST = 20
_DEPENDENT = (
    "Pooling draws each group's estimate towards the others, so the estimates are not independent. "
    "To compare groups, use the fit's draws()"
)


def gathered(notes: Array, where: Array, groups: Groups, unit: str = "group") -> list[str]:
    """The distinct notes among some groups, the commonest first."""
    positions = np.flatnonzero(where & (notes != ""))
    texts = notes[positions].tolist()
    counts, found = Counter(texts).most_common(), []
    for text, times in counts[:MOST]:
        if not groups.names:
            found.append(text)
        elif times == len(groups) > 1:
            found.append(f"Every {unit}: {text}")
        else:
            first = group(groups, positions[texts.index(text)])
            more = f" and {times - 1:,} more" * (times > 1)
            found.append(f"{unit.capitalize()} {first}{more}: {text}")
    if rest := sum(times for _, times in counts[MOST:]):
        found.append(f"{count(rest, f'more {unit}')} with other notes, which the summary has")
    return found


def without_dependence(notes: Array) -> Array:
    """A pooled fit's notes without the one that every group has, and the page gives once."""
    plain = {note: note.replace(DEPENDENT, "").strip("; ") for note in set(notes)}
    return np.array([plain[note].replace("; ; ", "; ") for note in notes], dtype=object)


def of_fit(fit: Fit, name: str) -> tuple[list[str], list[str]]:
    """The warnings and the notes. A fit that is one of several has a name."""
    solution = fit._solution
    grave = ~solution.reliable
    if solution.cautions is not None:
        grave = grave | solution.cautions
    if fit.model._pooling and fit.model._pooling["empirical"]:
        grave = np.ones_like(grave)
    texts = without_dependence(solution.notes) if fit.model._pooling else solution.notes
    about = f"Model {label(name)}. " * bool(name)
    warnings, notes = (
        [about + text for text in gathered(texts, where, fit._table.groups)]
        for where in (grave, ~grave)
    )
    if fit.model._pooling and not fit.model._pooling["empirical"]:
        notes.append(about + _DEPENDENT)
    return warnings, notes
