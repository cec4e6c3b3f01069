"""From the arguments of `fit` to a table."""
