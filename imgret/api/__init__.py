"""The Python interface: `Archive`, `ingest` and `evaluate`."""
