"""Formats results as messages, text, JSON, alerts and HTML."""
