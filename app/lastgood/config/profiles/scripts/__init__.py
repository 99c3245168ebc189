"""The scripts of a lastgood profile. They need only the standard library, and are yours to change."""
