"""Tuning methods, each a function from a Problem to a Result."""
