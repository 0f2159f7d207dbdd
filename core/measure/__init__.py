"""Points with weights, their one split, and what can be computed from them alone."""
