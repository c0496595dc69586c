"""Descriptors to vectors: a metric fitted to one archive, without labels."""
