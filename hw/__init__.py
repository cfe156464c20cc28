"""Samples and edges in, lamps out. One file a device."""
