"""Samplers of a density in the unit cube. They know nothing of tuning, and need only NumPy."""
