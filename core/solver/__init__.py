"""The semi-dual minimax solver. It sees two samples, and never the true map."""
