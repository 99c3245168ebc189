"""Files that have a syntax of their own, and are parsed by its library: XML, JSON and CSV."""
