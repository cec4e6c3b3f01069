"""Plots of every result.

Only `output` is imported here, since the other modules import matplotlib, which is slow to load.
Sizes, margins and widths of lines were chosen by eye throughout, and affect no number.
"""

from pseudocount.reporting.plots.output import KINDS, check_path, plot, render, save

__all__ = ["KINDS", "check_path", "plot", "render", "save"]
