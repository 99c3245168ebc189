"""Finds what would stop a bisection, before one starts."""
