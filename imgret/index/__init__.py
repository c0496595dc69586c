"""The nearest rows among those allowed: through Annoy, or by a scan."""
