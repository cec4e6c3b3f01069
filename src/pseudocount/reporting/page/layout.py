"""Text, tables and pictures in the forms that the template takes."""

import base64
import re
from collections.abc import Iterator
from importlib import resources
from typing import Any, NamedTuple

import numpy as np

from pseudocount.core.record import Result
from pseudocount.display.cells import Cells, cells, printable
from pseudocount.reporting.page.story import MAX_ROWS, Table
from pseudocount.reporting.page.wording import clipped

_RIGHT_TO_LEFT = (
    "[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc\U00010800-\U00010fff\U0001e800-\U0001efff]"
)
_RUN = re.compile(f"{_RIGHT_TO_LEFT}+(?: +{_RIGHT_TO_LEFT}+)*")
#: The characters in a line of a printed table, and the most that a column of words claims.
_LINE, _WORDS = 128, 14
#: The most characters in a cell.
_MOST_IN_CELL = 100
#: A drawing of more bytes than this goes in as pixels.
_MOST_SVG = 400_000
_TERMS = {
    "n": "observations",
    "ml": "maximum likelihood",
    "map": "posterior maximum",
    "eti": "equal-tailed interval",
    "hdi": "highest-density interval",
    "log_evidence": "log marginal likelihood",
}


class Column(NamedTuple):
    """A column of a table. A `key` names the rows, and `kind` is its classes in the style sheet."""

    title: str
    texts: list[str]
    key: bool
    kind: str


def _panels(table: Cells, keys: list[str]) -> Iterator[list[str]]:
    """The columns in sets that fit across paper, each led by the `keys` that name a row."""

    def width(name: str) -> int:
        longest = max(map(len, table.texts[name]), default=0)
        if name in table.left:
            longest = min(longest, _WORDS)
        elif name in ("eti", "hdi"):
            longest = longest // 2 + 1
        return 2 + max(longest, *(min(len(word), _WORDS) for word in table.titles[name].split("_")))

    panel = list(keys)
    for name in (name for name in table.texts if name not in keys):
        if len(panel) > len(keys) and sum(map(width, [*panel, name])) > _LINE:
            yield panel
            panel = list(keys)
        panel.append(name)
    yield panel


def laid_out(table: Table) -> dict[str, Any]:
    """The first rows of a table as text."""
    total = len(next(iter(table.columns.values())))
    columns = {name: np.asarray(values[:MAX_ROWS]) for name, values in table.columns.items()}
    found = cells(columns, table.labels)
    names = list(found.texts)
    own = names[: table.labels]
    keys = own + [name for name in names[table.labels :][:1] if name in found.left]

    def column(name: str) -> Column:
        title = clipped(found.titles[name], _MOST_IN_CELL)
        texts = [clipped(text, _MOST_IN_CELL) for text in found.texts[name]]
        words = name in found.left or name in own
        wrapping = [title] * (name in own) + texts * words
        kind = ("words" if words else "number") + " long" * any(len(t) > _WORDS for t in wrapping)
        return Column(title if name in own else title.replace("_", " "), texts, name in keys, kind)

    cut = f"This table has the first {MAX_ROWS} of {total:,} rows." * (total > MAX_ROWS)
    title, *lines = table.heading or ["Results"]
    terms = [f"{k.replace('_', ' ')}: {v}" for k, v in _TERMS.items() if k in names[table.labels :]]
    return {
        "title": title,
        "lines": lines,
        "terms": "; ".join(terms),
        "rows": min(total, MAX_ROWS),
        "panels": [[column(name) for name in panel] for panel in _panels(found, keys)],
        "notes": found.notes,
        "left_out": f"{table.left_out} {cut}".strip(),
    }


class Image(NamedTuple):
    """A plot on the page. Its size is in CSS pixels, of which an inch has 96."""

    title: str
    caption: str
    left_out: str
    source: str
    width: int
    height: int


def pictures(result: Result[Any], mass: float) -> Iterator[Image]:
    """Each plot as the address of an image, in which nothing can run or be fetched."""
    from pseudocount.reporting.plots import dispatch, render

    for plot in dispatch.pictures(result, mass):
        kind, image = "svg+xml", render(plot.figure, "svg")
        if len(image) > _MOST_SVG:
            kind, image = "png", render(plot.figure, "png")
        caption = " ".join([plot.caption, *plot.remarks])
        source = f"data:image/{kind};base64,{base64.b64encode(image).decode()}"
        width, height = (round(96 * inches) for inches in plot.figure.get_size_inches())
        yield Image(plot.title, caption, " ".join(plot.omissions), source, width, height)


def html(**context: Any) -> str:
    """The page. Whatever the template shows is escaped, and has its control characters spelled."""
    import jinja2
    from markupsafe import Markup, escape

    def shown(value: str) -> Markup:
        lines = str(value).split("\n") if isinstance(value, Lines) else [str(value)]
        return escape("\n".join(s if s.isprintable() else printable(s) for s in lines))

    def text(value: str) -> Markup:
        # Left to itself, a right-to-left label would reverse the numbers that follow it.
        return Markup(_RUN.sub(r"<bdi>\g<0></bdi>", str(shown(value))))

    environment = jinja2.Environment(
        autoescape=True, trim_blocks=True, lstrip_blocks=True, undefined=jinja2.StrictUndefined
    )
    environment.filters |= {"text": text, "plain": shown}
    source = resources.files(__package__).joinpath("page.html.j2").read_text("utf-8")
    return environment.from_string(source).render(context) + "\n"


class Lines(str):
    """Text whose line breaks are meant."""
