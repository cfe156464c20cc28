"""Numerics and model files. No devices, no network."""
