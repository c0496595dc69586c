"""Matches: windows of an example's own size and shape, sought among the stored cells."""
