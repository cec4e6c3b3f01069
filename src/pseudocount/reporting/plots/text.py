"""Labels that stay text, and the fonts that can show them."""

import re
import textwrap
from collections.abc import Iterable
from functools import cache

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axis import Axis
from matplotlib.font_manager import findfont, fontManager
from matplotlib.ft2font import FT2Font
from matplotlib.text import Text
from matplotlib.ticker import FixedLocator

from pseudocount.display.cells import printable
from pseudocount.display.numbers import significant
from pseudocount.errors import warn

#: The most characters of a user's label.
WIDTH = 28


def spelled(text: object) -> str:
    """Text with no character that acts on a page, or that XML forbids."""
    return re.sub("[\ud800-\udfff\ufffe\uffff]", lambda m: ascii(m[0])[1:-1], printable(text))


def short(label: object, width: int = WIDTH) -> str:
    """A label of at most `width` characters. It loses its middle, since ends tell labels apart."""
    text = spelled(", ".join(map(str, label)) if isinstance(label, tuple) else label)
    tail = (width - 1) // 2
    return text if len(text) <= width else f"{text[: width - 1 - tail]}…{text[-tail:]}"


def shortened(labels: Iterable[object], width: int = WIDTH) -> list[str]:
    """Short labels, numbered where shortening made different ones alike."""
    labels = list(labels)
    texts = [short(label, width) for label in labels]
    return [
        f"{text} ({texts[:i].count(text) + 1})" if texts.count(text) > 1 else text
        for i, text in enumerate(texts)
    ]


def literal(text: str, width: int = 1000) -> str:
    """Wrapped text that matplotlib will not read as mathematics, whenever it is drawn."""
    lines = (
        part
        for line in map(spelled, text.split("\n"))
        for part in (textwrap.wrap(line, width) if len(line) > width else [line])
    )
    return "\n".join(lines).replace("$", r"\$")


def percent(mass: float) -> str:
    """An interval's mass, as in "95%"."""
    return f"{100 * mass:g}%"


def numbers(*values: float, spread: float) -> list[str]:
    """Values with enough digits to tell apart any that differ by a tenth of `spread`."""
    with np.errstate(all="ignore"):
        size = np.log10(np.max(np.abs(np.nan_to_num(values, posinf=0, neginf=0))) / spread)
    digits = int(np.clip(np.nan_to_num(size, posinf=2) + 2.5, 3, 16))
    return [significant(float(value), digits) for value in values]


def words(owners: Iterable[Artist]) -> list[Text]:
    """The texts of figures or axes. Ticks that are numbers are left alone: making them is slow."""
    found = []
    for owner in owners:
        if isinstance(owner, Text):
            found.append(owner)
        elif isinstance(owner, Axis):
            named = isinstance(owner.get_major_locator(), FixedLocator)
            found += [owner.label, *(owner.get_ticklabels() if named else ())]
        else:
            found += words(owner.get_children())
    return found


@cache
def _characters(path: str) -> frozenset[str]:
    return frozenset(map(chr, FT2Font(path).get_charmap()))


def _installed() -> dict[str, str]:
    """The file of each upright family, with the sans-serif ones first."""
    fonts = sorted(fontManager.ttflist, key=lambda f: ("Sans" not in f.name, f.name, f.fname))
    # The last resort has a box for every character, and emoji fonts cannot be scaled.
    return {
        font.name: font.fname
        for font in fonts
        if font.style == "normal"
        and font.weight in (400, "normal")
        and not re.search("Last ?Resort|Emoji|^cm|^STIX", font.name)
    }


def choose_fonts(owners: Iterable[Artist]) -> str:
    """Give each text the installed fonts that it needs. Return the characters that none has."""
    lacking: set[str] = set()
    for text in words(owners):
        if text.get_text().isascii():
            continue
        needed = set(text.get_text()) - {"\n"} - _characters(findfont(text.get_fontproperties()))
        families = list(text.get_fontfamily())
        for family, path in _installed().items() if needed else ():
            if needed and needed & _characters(path):
                needed -= _characters(path)
                families += [family] * (family not in families)
        text.set_fontfamily(families)
        lacking |= needed
    return "".join(sorted(lacking))


def warn_of_boxes(lacking: str) -> None:
    """One warning for all the characters that no font has."""
    if lacking:
        warn(
            f"no font that matplotlib knows has {short(lacking, 20)}, so the plot shows boxes for "
            "them. Save it as SVG, or install a font such as Noto Sans for that script and delete "
            "the list of fonts in matplotlib.get_cachedir()"
        )
