"""Places over time: histories, watches and the delivery of their alerts."""
