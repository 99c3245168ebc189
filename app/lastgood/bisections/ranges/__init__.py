"""The commits that a bisection covers, and how several reports of one failure come to share a bisection."""
