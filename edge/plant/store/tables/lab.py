"""A part of the store's version 4."""

SQL = "SELECT 1"
