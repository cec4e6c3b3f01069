"""Special functions that stay accurate at large counts; all knowledge of SciPy's faults.

The comment on a tuning constant says what it is for. Unless it also derives the value, no reason
for that exact value is on record.
"""
