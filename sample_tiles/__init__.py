"""A small annotated sample: real ground, simulated heat. See README.md here."""
