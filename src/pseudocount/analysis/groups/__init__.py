"""Comparisons between the groups of a fit."""
