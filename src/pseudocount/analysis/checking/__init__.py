"""Checks of a model against its data, and against simulated people."""
