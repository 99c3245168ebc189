"""The lastgood service."""
