"""Bayesian tuning of Monte Carlo event generators."""

__version__ = "0.1.0"
