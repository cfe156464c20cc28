"""Signed models, and their way to the stations."""
