"""What people can do to a bisection that has begun."""
