"""The saved format, which docs/saved-format.md describes."""
