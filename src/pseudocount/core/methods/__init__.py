"""The ways to solve a problem, and the choice between them."""
