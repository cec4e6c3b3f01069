"""Spaces of hypotheses about a concept, each hypothesis being a set of items."""

import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from pseudocount.core.declare.declarations import Option, unknown
from pseudocount.core.reading.source import is_table
from pseudocount.distributions.base import checked
from pseudocount.errors import DataError, LimitError, ParameterError
from pseudocount.special.logs import Array
from pseudocount.tables import Column, read_rows

NUMBERS, TAXONOMY = "numbers", "taxonomy"
#: An item, a text that lists several, or a list of such.
Examples = str | float | Iterable[str | float]
#: Hypotheses times items.
MAX_CELLS = 20_000_000

_TREE = {
    "dog": "dalmatian poodle terrier",
    "cat": "siamese tabby",
    "bird": "robin penguin",
    "pepper": "chili pimento",
    "squash": "pumpkin courgette",
    "truck": "tanker pickup",
    "car": "saloon hatchback",
}
_BRANCHES = {"animal": "dog cat bird", "vegetable": "pepper squash", "vehicle": "truck car"}


def items(given: Examples) -> list[str]:
    """The items in a text such as "16 8 2", "16,8,2" or "16+8+2", or in a list of such."""
    if isinstance(given, Iterable) and not isinstance(given, str):
        return [item for one in given for item in items(one)]
    text = str(given)
    parts = [part.split() for part in re.split(r"[,;+]", text)]
    if len(parts) > 1 and max(map(len, parts)) > 1:
        raise DataError(f"{text!r} mixes separators; write an item as one word, like great_dane")
    # A column of numbers may have been stored as floats.
    return [re.sub(r"^(\d+)\.0$", r"\1", word) for part in parts for word in part]


@dataclass(frozen=True, eq=False)
class Space:
    """Named sets of items with their prior weights."""

    names: tuple[str, ...]
    places: Mapping[str, int]
    #: Whether each hypothesis (row) holds each item (column).
    holds: Array
    sizes: Array
    log_weights: Array
    #: Which hypotheses are the number game's intervals.
    interval: Array

    def find(self, given: Examples) -> list[int]:
        """The columns of some items."""
        found = items(given)
        for item in (item for item in found if item not in self.places):
            if self.interval.any():
                raise DataError(
                    f"the number game has the whole numbers from 1 to 100, not {item!r}; "
                    "for other items, give your own hypotheses with the option concepts"
                )
            raise DataError(f"no hypothesis holds it: {unknown('item', item, self.places)}")
        return [self.places[item] for item in found]

    def consistent(self, examples: Examples) -> tuple[Array, int]:
        """Which hypotheses hold all the examples, and how many examples there are."""
        at = self.find(examples)
        fits = np.all(self.holds[:, sorted(set(at))], axis=1)
        if not fits.any():
            raise DataError(f"no hypothesis holds all of {examples!r}; add one that does")
        return fits, len(at)


def _number_rules() -> dict[str, Iterable[int]]:
    every = range(1, 101)
    return {
        "even": range(2, 101, 2),
        "odd": range(1, 101, 2),
        "squares": [n**2 for n in range(1, 11)],
        "cubes": [n**3 for n in range(1, 5)],
        "primes": [n for n in every if sum(n % d == 0 for d in every) == 2],
        **{f"multiples of {k}": range(k, 101, k) for k in range(3, 13)},
        **{f"powers of {k}": [k**p for p in range(1, 7) if k**p <= 100] for k in range(2, 11)},
        **{f"ending in {k}": range(k, 101, 10) for k in range(1, 10)},
    }


@lru_cache(maxsize=4)
def space(setting: str) -> Space:
    """The space that a checked option stands for."""
    sets: dict[str, list[str]]
    if setting == NUMBERS:
        rules = _number_rules()
        low, high = (ends[:, None] + 1 for ends in np.triu_indices(100))
        every = np.arange(1, 101)
        holds = np.vstack(
            [
                [np.isin(every, list(rule)) for rule in rules.values()],
                (low <= every) & (every <= high),
            ]
        )
        names = (*rules, *(f"{a} to {b}" for a, b in zip(low.flat, high.flat, strict=True)))
        places = {str(n): n - 1 for n in range(1, 101)}
        interval = np.arange(len(names)) >= len(rules)
        return Space(names, places, holds, holds.sum(axis=1), np.zeros(len(names)), interval)
    if setting == TAXONOMY:
        kinds = {name: text.split() for name, text in _TREE.items()}
        sets = {leaf: [leaf] for leaves in kinds.values() for leaf in leaves}
        wide = {
            k: [leaf for kind in v.split() for leaf in kinds[kind]] for k, v in _BRANCHES.items()
        }
        sets = sets | kinds | wide | {"anything": list(sets)}
        weights = np.ones(len(sets))
    else:
        own = json.loads(setting)
        sets = {name: one["members"] for name, one in own.items()}
        weights = np.array([one["weight"] for one in own.values()])
    places = {item: i for i, item in enumerate(dict.fromkeys(i for s in sets.values() for i in s))}
    if len(sets) * len(places) > MAX_CELLS:
        raise LimitError(
            f"{len(sets):,} hypotheses times {len(places):,} items is past the limit of "
            f"{MAX_CELLS:,}"
        )
    holds = np.zeros((len(sets), len(places)), dtype=bool)
    for row, members in zip(holds, sets.values(), strict=True):
        row[[places[item] for item in members]] = True
    none = np.zeros(len(sets), dtype=bool)
    return Space(tuple(sets), places, holds, holds.sum(axis=1), np.log(weights), none)


def _from_table(table: Any) -> dict[str, Any]:
    columns = {
        "hypothesis": Column("hypothesis", "label"),
        "members": Column("members", "label"),
        "weight": Column("weight", "positive"),
    }
    try:
        read = read_rows(table, columns)
    except DataError as error:
        raise DataError(
            f"{error}\nThe concepts are {NUMBERS}, {TAXONOMY}, or a table with the columns "
            "hypothesis, members and weight."
        ) from None
    if read.notices:
        raise DataError(f"the table of hypotheses must be complete, but: {read.notices[0]}")
    found: dict[str, Any] = {}
    for name, members, weight in zip(*(read.values[role] for role in columns), strict=True):
        one = found.setdefault(str(name), {"members": [], "weight": weight})
        if one["weight"] != weight:
            raise DataError(f"the rows of the hypothesis {str(name)!r} must have the same weight")
        one["members"].append(members)
    return found


def _standard(name: str, given: Any) -> dict[str, Any]:
    one = given if isinstance(given, Mapping) else {"members": given}
    if one.keys() - {"weight"} != {"members"} or not (members := items(one["members"])):
        raise ParameterError(
            f"the hypothesis {name!r} needs one or more items, as a list or as "
            '{"members": [...], "weight": 2}'
        )
    weight = checked(f"the weight of {name!r}", one.get("weight", 1), "positive")
    if weight.ndim:
        raise ParameterError(f"the weight of {name!r} must be one number")
    return {"members": sorted(set(members)), "weight": float(weight)}


class Hypotheses(Option):
    """An option that keeps the user's space itself, as JSON, so a saved fit needs no other file."""

    def check(self, name: str, value: Any) -> str:
        if value is None or (isinstance(value, str) and value in (NUMBERS, TAXONOMY)):
            return value or self.default
        if isinstance(value, str) and value.lstrip().startswith("{"):
            try:
                value = json.loads(value)
            except ValueError as error:
                raise ParameterError(f"{name} is not valid JSON: {error}") from None
        if is_table(value) and (
            not isinstance(value, Mapping) or {"hypothesis", "members"} <= value.keys()
        ):
            value = _from_table(value)
        if not isinstance(value, Mapping) or not value:
            raise ParameterError(
                f"{name} must be {NUMBERS!r}, {TAXONOMY!r}, a table, or a mapping from one or "
                "more names to their items"
            )
        setting = json.dumps({str(k): _standard(str(k), one) for k, one in value.items()})
        space(setting)  # Refuses one that is too large.
        return setting
