"""Measurements for the docs. None of this runs in CI."""
