"""A small generated world, with real builds and real training runs, to try lastgood on."""
