"""A verdict as people read it: its commits, proof, follow-ups and summary."""
