"""Who runs what: the jobs, their scheduling and leases, the queues, and the running of commands."""
