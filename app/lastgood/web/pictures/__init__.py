"""The geometry of the pictures: x in percent of the width, y in pixels. Templates draw them as SVG."""
