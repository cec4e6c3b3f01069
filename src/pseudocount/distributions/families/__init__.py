"""The named families of distribution, one to a file."""
