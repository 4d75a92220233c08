"""The method `bayesopt`: a tune against a live generator, within a budget of events."""
