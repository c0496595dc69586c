"""Pixels to descriptors: heat, spectrum, texture and networks."""
