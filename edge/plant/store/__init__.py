"""The plant's record. All of its SQL is in this package."""
