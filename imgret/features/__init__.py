"""Pixels to descriptors: band statistics, texture, and the outputs of networks."""
