"""Numerical methods that work on any distribution."""
