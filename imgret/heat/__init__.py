"""Heat in the short-wave infrared."""
