"""The station's record on disk."""
