"""The catalogue, segments and Annoy. The only place that knows the format, which docs/archive.md describes."""
