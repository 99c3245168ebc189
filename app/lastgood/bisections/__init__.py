"""A report's life: intake, its range, a snapshot of what is known, the next step, the verdict, and corrections."""
