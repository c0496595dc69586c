"""The options of each verb, declared once. No heavy library is imported here."""
