"""What CI uploads: its results go into the ledger, and what has turned red is bisected."""
