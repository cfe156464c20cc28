"""The service on the Pi."""
