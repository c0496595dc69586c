"""Plan what is new, describe it batch by batch, and commit."""
