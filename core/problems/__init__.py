"""What there is to transport: pairs with a known map, and users' tables."""
