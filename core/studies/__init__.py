"""From a run to its measurements, and from measurements to a rate."""
