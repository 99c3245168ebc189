"""Ready-made configs, with the scripts that they call."""

from lastgood.profiles.writing import PROFILES, write_profile

__all__ = ["PROFILES", "write_profile"]
