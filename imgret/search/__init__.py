"""Examples, filters, feedback, events, histories and watches."""
