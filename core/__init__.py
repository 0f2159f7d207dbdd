"""Everything that neither serves HTTP nor talks to a broker."""
