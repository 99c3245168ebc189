"""`lastgood run`: a bisection in a git work tree, with no config and no log."""
