"""Which label of a binary column counts as 1."""

from __future__ import annotations

import difflib
from collections.abc import Callable, Mapping

from pseudocount.errors import DataError
from pseudocount.tables.spelling import NUMBER, label_key, listed, quoted, suggestion

#: Success and failure, in the spellings that need no `success`.
PAIRS = (
    ("1", "0"),
    ("true", "false"),
    ("yes", "no"),
    ("correct", "incorrect"),
    ("h", "t"),
    ("heads", "tails"),
)
KNOWN = {label: float(label == pair[0]) for pair in PAIRS for label in pair}


def code_labels(
    counts: Mapping[str, int],
    success: str | None,
    earlier: Mapping[str, float],
    describe: Callable[..., str],
    complete: bool,
) -> dict[str, float]:
    """1 or 0 for each label, given how often each occurs and how earlier data were coded.

    `describe` gives the place and text of the first cell with any of some labels. Until the
    counts are `complete`, only a third label is an error.
    """
    chosen = None if success is None else label_key(success)
    if chosen is None:
        # Earlier data that were read with `success` hand it on.
        usual = all(KNOWN.get(label) == code for label, code in earlier.items())
        chosen = None if usual else next((k for k, code in earlier.items() if code), None)
    pair = max(PAIRS, key=lambda p: (chosen in p, sum(counts.get(label, 0) for label in p)))
    if chosen is None and not counts:
        return dict(earlier)
    if chosen is None:
        earlier = {}  # 1/0 may follow H/T, since both mean the same without `success`.
    labels = sorted(
        {*earlier, *counts},
        key=lambda k: (k not in earlier, k != chosen, k not in pair, -counts.get(k, 0), k),
    )

    def refuse(label: str, reason: str, *others: str) -> DataError:
        if NUMBER.match(label) and float(label) > 1:
            reason += " If the column holds counts, name the column of totals with `trials`."
        return DataError(f"{describe(label, *others)} {reason}")

    if len(labels) > 2:
        raise refuse(
            labels[2],
            f"is a third label in a binary column, beside {listed(labels[:2])}. "
            "Correct it, or leave such rows out with `where`.",
            *labels[3:],
        )
    if not complete:
        return {}
    if chosen is None:
        for label in labels:
            if label not in pair:
                raise refuse(
                    label,
                    f"is not a known outcome; the labels are {listed(labels)}. Use one of "
                    f"{', '.join('/'.join(p) for p in PAIRS)}, or name the label that counts as "
                    "1 with `success`.",
                )
        chosen = pair[0]
    elif labels and chosen not in labels and (len(labels) == 2 or _is_slip(chosen, labels[0])):
        present = next((label for label in labels if label in counts), None)
        raise DataError(
            f"{describe(present) + ' is not the success. ' if present else ''}`success` is "
            f"{quoted(success or chosen)}, but the labels are {listed(labels)}."
            f"{suggestion(chosen, labels)}"
        )
    codes = {label: float(label == chosen) for label in labels} | {chosen: 1.0}
    if any(codes[label] != code for label, code in earlier.items()):
        raise DataError(f"`success` is {quoted(chosen)}, but the earlier data had another.")
    return codes


def _is_slip(success: str, label: str) -> bool:
    """Whether a `success` that does not occur was probably meant to be the only label that does."""
    if any({success, label} == set(pair) for pair in PAIRS):
        return False
    if NUMBER.match(success) and NUMBER.match(label):
        return False
    if label in KNOWN and (success in KNOWN or KNOWN[label]):
        return True
    short, long = sorted((success, label), key=len)
    if long.endswith(short) and len(long) - len(short) >= 2:  # congruent and incongruent
        return False
    return long.startswith(short) or difflib.SequenceMatcher(None, short, long).ratio() >= 0.7
