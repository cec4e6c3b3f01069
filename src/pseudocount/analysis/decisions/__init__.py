"""Decisions, bets, and the value of information."""
