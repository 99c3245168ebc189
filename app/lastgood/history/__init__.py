"""Git: mirrors, versions, the ends of a range, pins and the merged timeline."""
