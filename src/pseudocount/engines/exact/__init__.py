"""Posteriors in closed form, or by summing over a finite set."""
