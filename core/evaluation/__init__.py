"""How good a finished map is."""
