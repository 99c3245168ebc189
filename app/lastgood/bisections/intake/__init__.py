"""From a report to its findings, and from each finding to a bisection, new or joined."""
