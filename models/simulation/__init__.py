"""Simulated blocks, and recordings of them."""
