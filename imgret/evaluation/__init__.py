"""Annotations, measures and comparisons. The only place that sees labels."""
