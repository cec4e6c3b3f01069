"""Totals that merge: counts, sums, and squares about a centre.

A part holds n, a centre c, s1 = sum(x - c) and s2 = sum((x - c)^2). Moved to a centre C, with
d = c - C, these are s1 + n d and s2 + 2 d s1 + n d^2. The mean is c + s1 / n and the centred sum
of squares is s2 - s1^2 / n: the corrected two-pass formula, which loses nothing at a large offset.
"""

from __future__ import annotations

from collections.abc import Sequence

import narwhals as nw
import polars as pl
from narwhals.typing import FrameT


def aggregate(
    frame: FrameT, keys: list[str], sums: Sequence[str], moments: Sequence[str]
) -> FrameT:
    """Totals of a narwhals frame, inside its own engine. No key may be null."""
    totals = [nw.len().alias("rows"), *(nw.col(v).sum().alias(f"{v}_sum") for v in sums)]
    if moments:
        # An engine's own variance is not used: Dask's gives 0 for a true 1 at a mean of 1e9.
        centres = frame.group_by(keys).agg(nw.col(v).mean().alias(f"{v}_c") for v in moments)
        frame = frame.join(centres, on=keys, how="left")
    for v in moments:
        frame = frame.with_columns((nw.col(v) - nw.col(f"{v}_c")).alias(f"{v}_s1"))
        frame = frame.with_columns((nw.col(f"{v}_s1") * nw.col(f"{v}_s1")).alias(f"{v}_s2"))
        totals += [nw.col(f"{v}_c").min(), nw.col(f"{v}_s1").sum(), nw.col(f"{v}_s2").sum()]
    return frame.group_by(keys).agg(totals)


def merge(
    parts: pl.DataFrame,
    keys: list[str],
    sums: Sequence[str],
    moments: Sequence[str],
    exact: bool = False,
) -> pl.DataFrame:
    """Add up the parts that have the same keys. `exact` says that all sums are whole numbers."""
    n = pl.col("rows")
    query = parts.lazy()
    totals = [n.sum(), *(pl.col(f"{v}_sum").sum() for v in sums)]
    for v in moments:
        c, s1, s2 = (pl.col(f"{v}_{part}") for part in ("c", "s1", "s2"))
        query = query.with_columns(centre=((c * n).sum() / n.sum()).over(keys))
        d = c - pl.col("centre")
        query = query.with_columns(
            s1 + n * d, s2 + 2 * d * s1 + n * d * d, pl.col("centre").alias(f"{v}_c")
        )
        totals += [c.first(), s1.sum(), s2.sum()]
    streaming = exact and len(parts) > 100_000
    return (
        query.group_by(keys).agg(totals).collect(engine="streaming" if streaming else "in-memory")
    )


def mean_and_m2(v: str) -> tuple[pl.Expr, pl.Expr]:
    shift = pl.col(f"{v}_s1") / pl.col("rows")
    m2 = pl.col(f"{v}_s2") - shift * pl.col(f"{v}_s1")
    return pl.col(f"{v}_c") + shift, pl.when(m2 < 0).then(0.0).otherwise(m2)
