"""A model together with its data."""
