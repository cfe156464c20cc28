"""Readers for the tables and recordings that users bring."""
