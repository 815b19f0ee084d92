"""Private. What several rules share, derived from the tables."""
