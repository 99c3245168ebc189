"""From a snapshot to queued runs, or to a verdict."""
