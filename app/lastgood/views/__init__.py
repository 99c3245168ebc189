"""Bisections as people and programs see them: one shape for the API, the pages, the terminal and messages."""
