"""A map as a chain of torch modules, and its file."""
