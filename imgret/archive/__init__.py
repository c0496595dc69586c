"""The stored format, which docs/archive.md describes. Every line of SQL is in here."""
