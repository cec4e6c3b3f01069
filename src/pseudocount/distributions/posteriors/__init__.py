"""The distributions in which the numerical engines give their results."""
