"""Ready-made configs, with the scripts that they call."""

from lastgood.config.profiles.writing import PROFILES, SCRIPTS_FOLDER, write_profile

__all__ = ["PROFILES", "SCRIPTS_FOLDER", "write_profile"]
