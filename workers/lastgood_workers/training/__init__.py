"""The parts of the training check. They run in the Python under test (3.9 or newer), and import only torch."""
