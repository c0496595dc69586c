"""The tile record, settings and cutting, shared by ingest and query."""
