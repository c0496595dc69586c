"""A local page for searching by eye."""
