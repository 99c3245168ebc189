"""Results, and the last known good pair of each case."""
