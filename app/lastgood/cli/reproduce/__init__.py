"""Runs both sides of a verdict again, on the machine of whoever asks."""
