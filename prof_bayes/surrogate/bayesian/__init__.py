"""The default surrogate: a Bayesian polynomial in each bin or its logarithm, which knows its own error."""
