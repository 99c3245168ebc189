"""A small generated world, with real builds and real training runs, to try lastgood on."""

from lastgood.demo.world import DemoReport, create, run_ci

__all__ = ["DemoReport", "create", "run_ci"]
