"""Posteriors by quadrature or by importance sampling."""
