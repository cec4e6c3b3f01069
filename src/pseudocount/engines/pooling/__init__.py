"""The posterior of a population, and of the groups that come from it."""
