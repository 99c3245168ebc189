"""The life of a bisection: accept a report, advance, conclude, cancel, correct."""
