"""Where hits and IDs come from."""
