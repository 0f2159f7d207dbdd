"""Batch correction: moves the populations that two samples share, and keeps their sizes."""
