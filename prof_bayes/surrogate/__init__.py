"""Polynomial and rational stand-ins for a generator: prediction, fitting, validation."""
