"""The geometry of charts and graphs, which templates draw as SVG."""
