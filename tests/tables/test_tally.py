"""Rows that are tallied over many batches, against a plain count."""

from collections import Counter

import numpy as np
import polars as pl
import pytest

from pseudocount.errors import DataError
from pseudocount.tables import Column, ReadOptions, read_totals
from pseudocount.tables.tally import Tally


@pytest.mark.parametrize("slots", [1, 64, 1024])
@pytest.mark.parametrize("few", [[], ["ok"], ["ok", "state"], ["id", "ok", "state"]])
def test_every_row_is_counted_once_and_a_new_kind_is_returned_at_once(monkeypatch, slots, few):
    monkeypatch.setattr("pseudocount.tables.tally.SLOTS", slots)
    rng = np.random.default_rng(3)
    batches = [
        pl.DataFrame(
            {
                "id": rng.integers(0, 20 + i, 300).astype(str),
                "ok": rng.choice(["0", "1", ""], 300),
                "state": rng.integers(0, 1 + i // 3, 300),
            }
        )
        for i in range(18)
    ]
    parts = [batches[0].group_by(pl.all()).len("rows")]
    tally = Tally(parts[0], few)
    for batch in batches[1:]:
        if (part := tally.add(batch)) is not None:
            parts.append(part)
        assert set(batch[few].rows()) <= set(pl.concat(parts)[few].rows())
    found = Counter()
    for part in [*parts, *tally.totals()]:
        for *key, rows in part.rows():
            found[tuple(key)] += rows
    assert found == Counter(pl.concat(batches).rows())


def test_a_fault_is_found_after_the_same_fault_in_a_row_left_out(monkeypatch, tmp_path):
    monkeypatch.setattr("pseudocount.tables.text.BLOCK_BYTES", 500)
    rows = ["a,test,1", "a,practice,-1"] * 200
    path = tmp_path / "late.csv"
    path.write_text("\n".join(["id,phase,k", *rows, "a,test,-1", *rows]))
    columns, options = {"k": Column("k", "count")}, ReadOptions(where=["phase=test"])
    with pytest.raises(DataError, match=r"line 402: .* is negative"):
        read_totals(path, columns, ["id"], options, keys=["k"])
