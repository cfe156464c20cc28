"""The plant's page."""
