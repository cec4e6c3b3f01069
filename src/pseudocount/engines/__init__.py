"""The ways from priors and a likelihood to a posterior: arrays in, arrays out.

The comment on a tuning constant says what it is for. Its exact value is arbitrary unless the
comment derives it, and so is that of a number written in place.
"""
