"""From two tables to a finished map with its report."""
