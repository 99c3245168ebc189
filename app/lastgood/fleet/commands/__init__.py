"""Runs the operator's shell commands."""
