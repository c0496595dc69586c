"""Putting scenes into an archive and taking them out: discover, plan, describe, index, commit."""
