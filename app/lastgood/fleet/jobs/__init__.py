"""The records that pass between the service and its workers, and nothing else."""
