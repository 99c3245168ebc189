"""Results: their uploads, the last known good pair of each case, and the bisections of what turns red."""
