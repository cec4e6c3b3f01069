"""Bayes factors, and comparisons of models."""
