"""Distributions that are made from others, and comparisons between them."""
