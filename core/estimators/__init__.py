"""Ways to estimate the optimal map from two samples."""
